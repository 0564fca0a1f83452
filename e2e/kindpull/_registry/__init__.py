"""The local registries: their containers, users, access log and images."""
