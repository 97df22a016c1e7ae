"""Reads a workload without running it: its form, its imports, and the package that it is about."""
