"""What `environments`, `versions` and `explain` all need to know of packages, wherever those are kept."""
