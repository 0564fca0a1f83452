"""Asks real registries whether they serve an image, as containerd would."""
