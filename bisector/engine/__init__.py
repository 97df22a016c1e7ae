"""The one loop (ask the search, build, measure, record), and the commands that are made of it."""
