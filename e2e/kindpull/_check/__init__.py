"""`kindpull check`: load the input, install it, probe every pod template, report the findings."""
