"""A server under test, and a client that is a script or a command."""
