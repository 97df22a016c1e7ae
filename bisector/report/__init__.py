"""A run's findings in words, tables and plots. Nothing here decides, asks the inquiry, or touches a file."""
