"""Which package the versions are of, and which of a workload's imports are the user's own code."""
