"""From a candidate to a venv in the cache. `building` is the way in."""
