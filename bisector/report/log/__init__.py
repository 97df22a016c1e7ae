"""A line for each event, as it is shown while the run goes on and kept in bisect.log."""
