"""Each command from start to end, for the command line and the Python interface alike."""
