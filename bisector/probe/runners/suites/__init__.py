"""Runs the benchmarks of a suite. Each tool that suites are written for has a module here, named as its `kind`."""
