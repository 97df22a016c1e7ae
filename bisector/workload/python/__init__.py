"""Reads and edits a workload's Python, without running it."""
