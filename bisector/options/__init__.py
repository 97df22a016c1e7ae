"""The options: flags, Python keywords and `[tool.bisector]`.

`declared.py` has each of them once. `question.py` puts those that were given together as a Question.
"""
