"""Our own clones of git repositories. The user's is only read."""
