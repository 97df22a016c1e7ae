"""Shell text. `parser` finds each `command`, `uses` what it runs, `installs` edits it, and `programs` is the result."""
