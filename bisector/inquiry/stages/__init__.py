"""A bisection, stage by stage. `sequence` has them in order."""
