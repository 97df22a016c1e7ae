"""Package indexes: which ones to use, what they list, and downloading from them."""
