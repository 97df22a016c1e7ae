"""Runs one block, profile or experiment: as processes or in containers, here or as a Slurm job."""
