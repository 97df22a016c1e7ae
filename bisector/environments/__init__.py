"""From a candidate to an environment: interpreter, lock, and venv or image."""
