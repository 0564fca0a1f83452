"""`kindpull report`: saved reports become runs, the runs a table, and the table each form."""
