"""Flux's and Argo CD's objects whose chart or folder lies in the repository."""
