"""Admission policies as data: which of their rules bear on a pull, and what those match."""
