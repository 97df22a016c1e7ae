"""Reads flags, keyword arguments and `[tool.bisector]`, for the command line and the Python interface.

`given.py` and `settings.py` list the options, each with a type from `values.py`. pydantic validates them, and
`validation.py` words its complaints. `question.py` puts the valid options together as a Question.
"""
