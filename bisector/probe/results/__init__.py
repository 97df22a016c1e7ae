"""What a call returned, in forms that can be compared between versions."""
