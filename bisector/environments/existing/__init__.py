"""The user's own environments: as a base that candidates are layered over, or as versions to compare."""
