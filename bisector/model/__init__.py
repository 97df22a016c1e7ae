"""Frozen values that the other parts pass around. Most are written to the journal as they are."""
