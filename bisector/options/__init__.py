"""Reads flags, keyword arguments and `[tool.bisector]`, for the command line and the Python interface."""
