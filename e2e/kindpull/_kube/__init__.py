"""The Kubernetes API: requests, watches and object templates."""
