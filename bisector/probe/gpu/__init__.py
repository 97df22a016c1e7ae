"""What can be known of a card without a framework."""
