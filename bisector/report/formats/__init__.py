"""One file for each form in which the findings are written."""
