"""Watches what the workload does, apart from how long that takes."""
