"""Each option, declared once, and the releases that the command line and the project ask for."""
