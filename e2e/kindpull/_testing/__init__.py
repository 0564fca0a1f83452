"""The pytest plugin, its fixtures and `expect`."""
