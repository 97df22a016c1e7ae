"""Notes what a process did: what it imported, called, opened and received."""
