"""Gets Bearer tokens from the service that a registry names, and shares them by scope."""

import contextlib
import json
import re
import threading
import time
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from urllib.parse import urlencode

import jwt

from kindpull._asking.client import Client
from kindpull._asking.messages import Challenge, Response, Url
from kindpull._asking.outcomes import Outcome, require_understood
from kindpull._asking.replies import NoVerdict
from kindpull._objects.credentials import Credentials, basic_auth

_RELATION = "names a token service"
_SHORTEST_LIFE = 60
"""The specification's, in seconds."""


@dataclass(frozen=True)
class Token:
    value: str = field(repr=False)
    fresh_until: float

    @property
    def names_a_user(self) -> bool:
        """Harbor answers a wrong password with a token for nobody, so a token proves nothing."""
        with contextlib.suppress(jwt.PyJWTError, RecursionError):
            return bool(jwt.decode(self.value, options={"verify_signature": False}).get("sub"))
        return False

    def may_have_expired(self, response: Response) -> bool:
        error = response.challenge and response.challenge.parameters.get("error")
        is_old = time.monotonic() > self.fresh_until
        return response.status == 401 and (is_old or error == "invalid_token")


class Tokens:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._locks: dict[Hashable, threading.Lock] = {}
        self._held: dict[Hashable, Token | Outcome] = {}

    def url(self, challenged: Response, challenge: Challenge, repository: str) -> Url:
        """As containerd does, ask for the challenge's scopes and for the repository's."""
        given = challenge.parameters
        if not given.get("realm"):
            raise NoVerdict("asks for a token, and names no service for it")
        try:
            realm = self._client.follow(challenged, given["realm"])
        except NoVerdict as error:
            raise error.of_another_host(_RELATION) from None
        scopes = dict.fromkeys([*given.get("scope", "").split(), f"repository:{repository}:pull"])
        query = [("scope", each) for each in scopes] + [("service", given.get("service"))]
        added = urlencode([(name, value) for name, value in query if value])
        return replace(realm, target=f"{realm.target}{'&' if '?' in realm.target else '?'}{added}")

    def get(
        self, url: Url, login: Credentials | None, spent: Token | None = None
    ) -> Token | Outcome:
        """Return a token other than `spent`, or how the service has refused."""
        key = url, login
        with self._locks.setdefault(key, threading.Lock()):
            if self._held.get(key, spent) is spent:
                try:
                    self._held[key] = self._fetch(url, login)
                except NoVerdict as error:
                    raise error.of_another_host(_RELATION) from None
            return self._held[key]

    def _fetch(self, url: Url, login: Credentials | None) -> Token | Outcome:
        """containerd tries OAuth's POST before this GET, which would send a bad login twice."""
        started = time.monotonic()
        headers = {"Authorization": f"Basic {basic_auth(login)}"} if login else {}
        response = self._client.send("GET", url, headers)
        if login and response.is_of_another_host:
            raise NoVerdict("redirects to another host, which gets no login")
        require_understood(response, 200, 401, 403)
        if response.status != 200:
            return Outcome.LOGIN_REJECTED if login and response.status == 401 else Outcome.REFUSED
        with contextlib.suppress(ValueError, TypeError, AttributeError, KeyError, RecursionError):
            fields = json.loads(response.body)
            if (value := fields.get("access_token") or fields["token"]) == "":
                return Outcome.REFUSED
            if re.fullmatch(r"[!-~]+", value):
                life = min(float(fields.get("expires_in") or _SHORTEST_LIFE), _SHORTEST_LIFE)
                return Token(value, started + life / 2)
        raise NoVerdict("gave no token")
