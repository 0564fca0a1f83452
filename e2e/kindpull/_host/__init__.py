"""This machine: errors, settings, commands, tools, locks and the Docker engine."""
