"""From a record in which nothing more is wanted to the facts of its result. `report` puts them into words."""
