"""Reads a workload without running it: its form, what it times, and what it imports."""
