"""Tells the logins that the user wrote, which may be sent, from those that kindpull made up."""

from collections.abc import Iterable, Iterator

from kindpull._analysis.diagnosis import Diagnosis, ProviderStanding
from kindpull._analysis.registry_verdict import Pulling
from kindpull._host.redaction import is_own_password
from kindpull._objects.credentials import Credentials
from kindpull._objects.managed_secrets import ASSUMED_LOGIN
from kindpull._objects.new_logins import before_rotation
from kindpull._objects.placeholders import placeholder_in
from kindpull._objects.pull_secrets import parse_secret
from kindpull._objects.resources import Resource
from kindpull._sources.helmfile_templates import WITHHELD
from kindpull._sources.release import Contents

_STANDS_FOR_A_VALUE = (WITHHELD, "ENC[")


class WrittenLogins:
    def __init__(
        self, contents: Contents, rendered: Iterable[Resource] = (), *, rotates: bool
    ) -> None:
        """What is `rendered` during the check may have looked up a login of kindpull's own.

        With `rotates`, a rotation's new login stands for the one that it was made from.
        """
        self._rotates = rotates
        logins = [*_logins_in([*contents.dependencies, *contents.resources])]
        logins += (e for e in _logins_in(rendered) if not is_own_password(e.password.strip()))
        self._known = {e for e in logins if _is_real(e) and self._original(e) == e}

    def get(self, login: Credentials) -> Credentials | None:
        """Return what may be sent in the place of a login that a pod has."""
        return original if (original := self._original(login)) in self._known else None

    def pulling(self, diagnosis: Diagnosis) -> Pulling:
        logins = [self.get(each.credentials) for each in diagnosis.logins]
        has_unread = None in logins or diagnosis.provider is ProviderStanding.ACCEPTED
        return Pulling(diagnosis.image, tuple(dict.fromkeys(filter(None, logins))), has_unread)

    def _original(self, login: Credentials) -> Credentials:
        return before_rotation(login) if self._rotates else login


def _logins_in(resources: Iterable[Resource]) -> Iterator[Credentials]:
    secrets = (each for each in resources if each.is_a("Secret") and not each.origin.by_operator)
    return (auth.credentials for each in secrets for auth in parse_secret(each.body).auths)


def _is_real(login: Credentials) -> bool:
    text = f"{login.username}:{login.password}"
    is_unknown = placeholder_in(text) or any(each in text for each in _STANDS_FOR_A_VALUE)
    return not (is_unknown or login == ASSUMED_LOGIN)
