"""This machine: errors, settings, commands, tools, locks, logs and reading text."""
