"""The verdict, its explanation and the next steps in words, as every format says them."""
