"""Runs each kind of workload as it would run by hand, and times it until its work is done."""
