"""Which build of a framework runs on this machine's cards, and what it needs."""
