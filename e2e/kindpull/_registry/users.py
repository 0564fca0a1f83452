"""The private registry's users. It rereads their file when it changes."""

import base64
import os
import secrets
import time
from dataclasses import dataclass, field
from pathlib import Path

import bcrypt

from kindpull._host.errors import UsageError
from kindpull._host.folders import write_atomically
from kindpull._host.locks import FileLock
from kindpull._host.redaction import conceal, new_password

_BCRYPT_COST = 4  # the registry pays it on every request, and the passwords are throwaway
_BCRYPT_BYTES = 72


@dataclass(frozen=True)
class Credentials:
    """A user name and a password. The default is a new pair that no registry knows."""

    username: str = field(default_factory=lambda: f"user-{secrets.token_hex(4)}")
    password: str = field(default_factory=new_password, repr=False)

    def __post_init__(self) -> None:
        conceal(self.password)


def basic_auth(credentials: Credentials) -> str:
    return base64.b64encode(f"{credentials.username}:{credentials.password}".encode()).decode()


def set_password(htpasswd: Path, username: str, password: str | None) -> None:
    """Add a user, change their password, or with None remove them."""
    if not username or username != username.strip() or username[0] == "#" or {*":\n"} & {*username}:
        raise UsageError(f"A registry cannot have a user named {username!r}.")
    with FileLock(htpasswd.with_suffix(".lock")).held("the registry's user list"):
        lines = htpasswd.read_text("utf-8").splitlines() if htpasswd.exists() else []
        lines = [line for line in lines if line.partition(":")[0] != username]
        if password is not None:
            hashed = bcrypt.hashpw(password.encode()[:_BCRYPT_BYTES], bcrypt.gensalt(_BCRYPT_COST))
            lines.append(f"{username}:{hashed.decode()}")
        write_atomically(htpasswd, "".join(f"{line}\n" for line in lines))
        # The registry compares times, and the file system's clock may not have ticked.
        os.utime(htpasswd, ns=(time.time_ns(), time.time_ns()))
