"""Runs a suite's benchmarks: one in its own processes, or a short look at many."""
