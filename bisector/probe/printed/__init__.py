"""The times that a script takes and prints by itself."""
