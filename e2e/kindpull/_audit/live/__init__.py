"""This package reads the user's own cluster through kubectl, and can send no request but a GET."""
