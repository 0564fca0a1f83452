"""The Docker engine: reaching it, and whether it can run a cluster."""
