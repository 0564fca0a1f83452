"""This package reads the user's own cluster, and can send no request but a GET."""
