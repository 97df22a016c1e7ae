"""What makes an environment import the right files. Some of these are copied into it, and run alone."""
