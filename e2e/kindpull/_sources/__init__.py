"""Reads the input into a graph of releases, before anything is judged."""
