"""A lock file as a version. `packages/lockfiles` reads its text."""
