"""The `kindpull` command."""
