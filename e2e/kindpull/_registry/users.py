"""The private registry's users. It rereads their file when it changes."""

import os
import time
from pathlib import Path

import bcrypt

from kindpull._host.errors import UsageError
from kindpull._host.folders import write_atomically
from kindpull._host.locks import FileLock

_BCRYPT_COST = 4  # the registry pays it on every request, and the passwords are throwaway
_BCRYPT_BYTES = 72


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
