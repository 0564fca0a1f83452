"""The pull secrets that users would create by hand. Each has a login for every registry."""

from collections.abc import Callable, Iterable

from kindpull._objects.credentials import Credentials
from kindpull._objects.images import parsed
from kindpull._objects.pull_secrets import DOCKER_CONFIG_JSON, SecretName, secret_data
from kindpull._objects.resources import stub
from kindpull._objects.trees import Tree

# A glob stands for one label of a host. These cover registries that only an operator will name.
_MOST_LABELS = 8
_ANY_HOST = tuple(".".join("*" * labels) for labels in range(1, _MOST_LABELS + 1))


class ManualSecrets:
    def __init__(self, put: Callable[[Tree], object]) -> None:
        """`put` creates or updates a Secret."""
        self._put = put
        self._hosts = dict.fromkeys(_ANY_HOST)
        self._logins: dict[SecretName, Credentials] = {}

    def create(self, names: Iterable[SecretName], login: Credentials) -> None:
        self._logins |= dict.fromkeys(names, login)
        self._write()

    def cover(self, images: Iterable[str]) -> None:
        """No glob matches a port, so such a registry needs an entry of its own."""
        hosts = {reference.host for reference in filter(None, map(parsed, images))}
        unmatched = {host for host in hosts if ":" in host or host.count(".") >= _MOST_LABELS}
        if unmatched - self._hosts.keys():
            self._hosts |= dict.fromkeys(sorted(unmatched))
            self._write()

    def forget(self, names: Iterable[SecretName]) -> set[Credentials]:
        """Return the logins that no secret holds any more."""
        forgotten = {self._logins.pop(name) for name in names}
        return forgotten - set(self._logins.values())

    def _write(self) -> None:
        for name, login in self._logins.items():
            content = {"type": DOCKER_CONFIG_JSON, "data": secret_data(login, self._hosts)}
            self._put(stub("v1", "Secret", name.name, name.namespace, **content))
