"""A login with a lifetime. A password file knows no times, so a timer takes the user out of it."""

import contextlib
import secrets
import threading
import time

from kindpull._host.errors import InfrastructureError
from kindpull._objects.credentials import Credentials
from kindpull._registry.registry import Registry


class ExpiringLogin:
    """The registry accepts it from now, and refuses it once `lifetime` seconds have passed."""

    def __init__(self, registry: Registry, lifetime: float) -> None:
        self._registry = registry
        self._expiry = time.time() + lifetime
        self.credentials = registry.add_user(Credentials(password=_token(self._expiry)))
        self._timer = threading.Timer(min(self.seconds_left, threading.TIMEOUT_MAX), self._expire)
        self._timer.daemon = True
        self._timer.start()

    @property
    def seconds_left(self) -> float:
        return max(0, self._expiry - time.time())

    def wait(self) -> None:
        """Return once the registry refuses it."""
        self._timer.join()
        self._registry.revoke(self.credentials)  # this raises what the timer could not

    def close(self) -> None:
        self._timer.cancel()
        self.wait()

    def _expire(self) -> None:
        with contextlib.suppress(InfrastructureError):
            self._registry.revoke(self.credentials)


def _token(expiry: float) -> str:
    """A JWT states its expiry, so that a diagnosis can tell it from a wrong password."""
    import jwt  # slow to load, and few runs need it

    # The random claim comes first, since the registry reads only 72 bytes of a password.
    return jwt.encode({"jti": secrets.token_urlsafe(16), "exp": expiry}, secrets.token_bytes(32))
