"""Has the local registry accept the logins of a check's pull secrets."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from kindpull._host.errors import UsageError
from kindpull._objects.credentials import Credentials, could_be_valid
from kindpull._objects.pull_secrets import with_logins
from kindpull._objects.token_expiry import could_be_valid_now
from kindpull._objects.trees import Tree
from kindpull._registry.registry import Registry


class RegistryLogins:
    def __init__(self, registry: Registry, revoke_later: Callable[[str], None]) -> None:
        self._registry, self._revoke_later = registry, revoke_later
        self._revoked: set[Credentials] = set()
        self._users: dict[str, Credentials] = {}
        self._substitutes: dict[Credentials, Credentials] = {}
        self._written: dict[Credentials, Credentials] = {}

    def accept(self, credentials: Credentials) -> Credentials:
        """Return them, or others that stand for them.

        The registry has one password for each name, but real ones share a name such as
        `$oauthtoken` among many. Only in such a clash is a login given other credentials.
        """
        if credentials in self._revoked or self._registry.accepts(credentials):
            return self._substitutes.get(credentials, credentials)
        if credentials not in self._substitutes and credentials.username not in self._users:
            with contextlib.suppress(UsageError):  # a name that this registry cannot have
                self._revoke_later(credentials.username)
                self._users[credentials.username] = self._registry.add_user(credentials)
                return credentials
        if credentials not in self._substitutes:
            self._substitutes[credentials] = self.accept(Credentials())
        return self._substitutes[credentials]

    def accept_those_of(self, secret: Tree) -> Tree:
        """Return the Secret to create."""

        def stand_in(login: Credentials) -> Credentials:
            self._written.setdefault(served := self._stand_in(login), login)
            return served

        return with_logins(secret, stand_in)

    def as_written(self, login: Credentials) -> Credentials:
        """Return the input's login that one of the cluster's Secrets stands for."""
        return self._written.get(login, login)

    def _stand_in(self, login: Credentials) -> Credentials:
        """Return the login to put in a Secret, which the registry accepts if a real one would."""
        if could_be_valid_now(login):
            return self.accept(login)
        if not could_be_valid(login):
            return login
        # The registry reads only the start of a password, which a fresh token may share.
        return replace(login, username=f"expired-{login.username}")

    def revoke(self, credentials: Credentials) -> None:
        """For good, though an operator may have copied them into a secret of its own."""
        served = self._substitutes.get(credentials, credentials)
        if self._users.get(served.username) == served:  # not a login that the user has added
            self._registry.revoke(self._users.pop(served.username))
        self._revoked |= {credentials, served}
