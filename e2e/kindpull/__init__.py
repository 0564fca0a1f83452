"""kindpull."""
