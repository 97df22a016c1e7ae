"""What the report for an issue is made of, whatever its format."""
