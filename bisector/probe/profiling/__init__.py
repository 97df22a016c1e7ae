"""Where the time or the memory goes. None of this is loaded in a timed process."""
