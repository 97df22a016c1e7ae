"""Shell text: `parser` finds each `command` in it, `uses` tells what it runs, and `programs` what is run for it."""
