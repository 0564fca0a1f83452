"""The cluster: its images, life cycle, nodes and kubelets."""
