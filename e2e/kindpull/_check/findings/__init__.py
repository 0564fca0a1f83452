"""One module for each kind of finding, each drawing on the record of what happened."""
