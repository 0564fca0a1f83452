"""Lets the admission policies of the input take effect on a release."""
