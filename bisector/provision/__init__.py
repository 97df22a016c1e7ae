"""From a candidate to an environment: index, interpreter, lock, venv or image, and the cache."""
