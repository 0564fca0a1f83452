"""One module for each kind of finding. Each draws on the outcomes alone."""
