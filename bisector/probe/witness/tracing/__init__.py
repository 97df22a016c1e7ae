"""The witness's part in each Python of the workload. It is never timed.

`guard.py` loads this package in the workload's children too, so it imports nothing else of the probe.
"""
