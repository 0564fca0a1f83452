"""Reading the user's own cluster. Nothing here can send any request but a GET."""
