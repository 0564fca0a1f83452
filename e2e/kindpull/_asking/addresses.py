"""Which addresses a request may go to."""

from socket import getaddrinfo
from urllib.request import getproxies

__all__ = ["getaddrinfo", "getproxies"]
