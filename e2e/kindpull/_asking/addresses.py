"""Where a host's name leads: to which addresses, how near to this machine, and by which proxy."""

import contextlib
import urllib.request
from dataclasses import dataclass, field
from enum import IntEnum
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from socket import SOCK_STREAM, getaddrinfo, inet_aton
from urllib.request import getproxies

from kindpull._asking.replies import Answer, NoVerdict
from kindpull._asking.threads import within

Address = IPv4Address | IPv6Address

_CARRYING_IPV4 = [ip_network(each) for each in ("::ffff:0:0/96", "64:ff9b::/96", "::/96")]
_METADATA_SERVICES = ("fd00:ec2::254", "metadata.google.internal")
"""The first is not link-local, and only a proxy may be able to resolve the second."""


class Zone(IntEnum):
    """A host may send kindpull on only to its own zone, or to a lower one."""

    PUBLIC = 0
    PRIVATE = 1
    LOOPBACK = 2


@dataclass(frozen=True)
class Route:
    addresses: tuple[Address, ...]
    """Connections go to these and not to the name, which might resolve differently next time."""
    zones: frozenset[Zone]
    proxy: str = field(default="", repr=False)


def find_route(host: str, port: int, timeout: float) -> Route:
    """Look the name up. Nothing is sent to the host."""
    literal = _as_address(host)
    if host in _METADATA_SERVICES or (literal and _is_barred(literal)):
        raise _barred()
    addresses = _look_up(str(literal or host), port, timeout)
    if any(map(_is_barred, addresses)):
        raise _barred()
    zones = frozenset(map(_zone, [literal] if literal else addresses))
    proxy = "" if is_loopback(host) else _proxy_for(host, port)
    if not (addresses or proxy):
        raise NoVerdict("does not resolve", Answer.OUT_OF_REACH)
    return Route(addresses, zones or frozenset([Zone.PUBLIC]), proxy)


def is_loopback(host: str) -> bool:
    """As for containerd, a name that merely resolves to this machine does not count."""
    literal = _as_address(host)
    return host == "localhost" or bool(literal and _zone(literal) is Zone.LOOPBACK)


def _as_address(host: str) -> Address | None:
    """Read every spelling that a resolver would, such as 0x7f.1 and 2130706433."""
    with contextlib.suppress(ValueError):
        return ip_address(host.partition("%")[0])
    with contextlib.suppress(OSError, ValueError):
        return IPv4Address(inet_aton(host))
    return None


def _look_up(host: str, port: int, timeout: float) -> tuple[Address, ...]:
    try:
        found = within(timeout, lambda: getaddrinfo(host, port, type=SOCK_STREAM))
    except (OSError, UnicodeError):
        return ()
    addresses = dict.fromkeys(ip_address(each[4][0]) for each in found)
    return tuple(sorted(addresses, key=lambda each: each.version))


def _unwrapped(address: Address) -> Address:
    """Return the IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, IPv4Address) or address.is_loopback:
        return address
    if any(address in each for each in _CARRYING_IPV4):
        return IPv4Address(address.packed[-4:])
    return address.sixtofour or address


def _is_barred(address: Address) -> bool:
    address = _unwrapped(address)
    is_no_host = address.is_multicast or address.is_unspecified
    return address.is_link_local or is_no_host or str(address) in _METADATA_SERVICES


def _barred() -> NoVerdict:
    return NoVerdict("has a link-local or reserved address, which is never contacted")


def _zone(address: Address) -> Zone:
    address = _unwrapped(address)
    if address.is_loopback:
        return Zone.LOOPBACK
    return Zone.PUBLIC if address.is_global else Zone.PRIVATE


def _proxy_for(host: str, port: int) -> str:
    """Go also takes `*.example.com` and ranges of addresses in NO_PROXY, and Python does not."""
    proxies, literal = getproxies(), _as_address(host)
    exempt = [each.strip().replace("*.", ".") for each in proxies.get("no", "").split(",")]
    for each in exempt:
        with contextlib.suppress(ValueError):
            if each == "*" or (literal and literal in ip_network(each, strict=False)):
                return ""
    is_exempt = urllib.request.proxy_bypass_environment  # type: ignore[attr-defined]
    return "" if is_exempt(f"{host}:{port}", {"no": ",".join(exempt)}) else proxies.get("https", "")
