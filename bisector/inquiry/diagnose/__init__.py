"""`diagnose`: which experiments to run on one version, and the symptoms in their calls."""
