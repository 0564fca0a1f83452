"""The private registry's users. It rereads their file when it changes."""

import os
import re
import time
from pathlib import Path

import bcrypt

from kindpull._host.errors import UsageError
from kindpull._host.locks import FileLock

_BCRYPT_COST = 4  # the registry pays it on every request, and the passwords are throwaway
_BCRYPT_BYTES = 72


def set_password(htpasswd: Path, username: str, password: str | None) -> None:
    """Add a user, change their password, or with None remove them.

    The file is edited in place, and is valid after each write. One that is being replaced can be
    absent for a moment on Docker Desktop, and the registry would then refuse a good login.
    """
    if not username or username != username.strip() or username[0] == "#" or {*":\n"} & {*username}:
        raise UsageError(f"A registry cannot have a user named {username!r}.")
    name = f"{username}:".encode()
    with FileLock(htpasswd.with_suffix(".lock")).held("the registry's user list"):
        htpasswd.touch()
        htpasswd.chmod(0o644)  # the umask must not hide it from a container
        with htpasswd.open("r+b", buffering=0) as file:
            before = file.read()
            if password is not None:  # the last line for a name counts
                salt = bcrypt.gensalt(_BCRYPT_COST)
                file.write(name + bcrypt.hashpw(password.encode()[:_BCRYPT_BYTES], salt) + b"\n")
            for line in re.finditer(rb"(?m)^" + re.escape(name) + rb".*", before):
                for comment in (b"#", b"#" * len(line[0])):
                    os.pwrite(file.fileno(), comment, line.start())
        # The registry compares times, and the file system's clock may not have ticked.
        os.utime(htpasswd, ns=(time.time_ns(), time.time_ns()))
