"""Who may read which repository of the token registry. Tokens are signed ahead of requests."""

import base64
import hashlib
import shutil
import ssl
import time
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from kindpull._host.folders import write_atomically
from kindpull._objects.images import Reference

ISSUER = "kindpull"
_LIFETIME_SECONDS = 365 * 24 * 3600
"""A kept cluster may go on using one."""


class Tokens:
    def __init__(self, shared: Path, key: Path) -> None:
        """The token service and its registry read `shared`, and must not see `key`."""
        self._shared, self._key = shared, key
        self._certificate = shared / "issuer.pem"

    def create_issuer(self) -> None:
        import trustme  # slow to load, and few runs need it

        issuer = trustme.CA()
        write_atomically(self._key, issuer.private_key_pem.bytes().decode(), mode=0o600)
        write_atomically(self._certificate, issuer.cert_pem.bytes().decode())

    def grant(self, image: str, usernames: Iterable[str], *, empty_token: bool) -> None:
        """With `empty_token` the others get one that allows nothing, as at Docker Hub."""
        pull = {"type": "repository", "name": Reference.parse(image).path, "actions": ["pull"]}
        for username in usernames:
            write_atomically(self._file(image, username), self._sign(username, [pull]))
        if empty_token:
            write_atomically(self._folder(image) / "others", self._sign("", []))

    def forget(self, image: str) -> None:
        shutil.rmtree(self._folder(image), ignore_errors=True)

    def may_read(self, image: str, username: str) -> bool:
        return self._file(image, username).exists()

    def _folder(self, image: str) -> Path:
        return self._shared / "grants" / quote(Reference.parse(image).path, safe="")

    def _file(self, image: str, username: str) -> Path:
        return self._folder(image) / hashlib.sha256(username.encode()).hexdigest()

    def _sign(self, subject: str, access: list[object]) -> str:
        import jwt  # as slow

        expiry = int(time.time()) + _LIFETIME_SECONDS
        claims = {"iss": ISSUER, "aud": ISSUER, "sub": subject, "exp": expiry, "access": access}
        chain = [base64.b64encode(ssl.PEM_cert_to_DER_cert(self._certificate.read_text())).decode()]
        return jwt.encode(claims, self._key.read_text(), "ES256", headers={"x5c": chain})
