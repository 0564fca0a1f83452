"""Reads what the user names: files, folders, kustomizations and standard input."""
