"""Takes a release through its life on the cluster, and records what happened."""
