"""The user's own project through time: its code at a commit, its lock there, and what it requires."""
