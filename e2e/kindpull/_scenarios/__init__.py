"""The built-in scenarios that `kindpull run` runs."""
