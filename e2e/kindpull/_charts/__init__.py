"""Helm and kustomize: rendering, values, pull-secret keys and hooks."""
