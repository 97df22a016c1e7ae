"""From a record to its findings, and to the facts of its result. `report` puts them into words."""
