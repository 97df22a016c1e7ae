"""Does what the inquiry wants: lists, builds and measures, within the budget, and records each result."""
