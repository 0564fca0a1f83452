"""Kubernetes objects as data: reading them, their pod specs, image names and pull secrets."""
