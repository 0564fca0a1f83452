"""`kindpull check`: the plan of one release, and the loop over the graph of releases."""
