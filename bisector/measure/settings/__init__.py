"""What the search for a way back needs of a process."""
