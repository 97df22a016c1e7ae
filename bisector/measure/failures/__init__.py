"""Whether a process failed, and why."""
