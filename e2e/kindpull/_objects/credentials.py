"""A login for a registry."""

import base64
import secrets
from dataclasses import dataclass, field

from kindpull._host.redaction import new_password


@dataclass(frozen=True)
class Credentials:
    """A user name and a password. The default is a new pair that no registry knows."""

    username: str = field(default_factory=lambda: f"user-{secrets.token_hex(4)}")
    password: str = field(default_factory=new_password, repr=False)


def basic_auth(credentials: Credentials) -> str:
    pair = f"{credentials.username}:{credentials.password}"
    return base64.b64encode(pair.encode(errors="replace")).decode()


def is_complete(credentials: Credentials) -> bool:
    """A template prints an unset value as `%!s(<nil>)` or the like."""
    parts = credentials.username, credentials.password
    return all(each and "<nil>" not in each and "<no value>" not in each for each in parts)


def has_stray_line_break(credentials: Credentials) -> bool:
    """`echo` leaves one, and it is sent as part of the password. A key file may rightly have it."""
    is_key_file = credentials.username.startswith("_json_key")
    return credentials.password.endswith(("\n", "\r")) and not is_key_file


def could_be_valid(credentials: Credentials) -> bool:
    """Tell whether any real registry might accept them, at some time."""
    return is_complete(credentials) and not has_stray_line_break(credentials)
