"""Which cards a process gets, what state they are in, and whether it did its work there."""
