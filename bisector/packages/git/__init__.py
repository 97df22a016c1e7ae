"""Git repositories: the user's, which are only read, and our own clones of those that have an address."""
