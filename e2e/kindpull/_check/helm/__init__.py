"""Charts: their values, their pull-secret keys, and rendering them with Helm."""
