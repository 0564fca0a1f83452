"""The pull secrets that users would create by hand. Each has a login for every registry."""

from collections.abc import Callable, Iterable

from kindpull._objects.credentials import Credentials
from kindpull._objects.pull_secrets import (
    DOCKER_CONFIG_JSON,
    SecretName,
    keys_for_every_registry,
    secret_data,
)
from kindpull._objects.resources import stub
from kindpull._objects.trees import Tree


class ManualSecrets:
    def __init__(self, put: Callable[[Tree], object]) -> None:
        """`put` creates or updates a Secret."""
        self._put = put
        self._hosts = dict.fromkeys(keys_for_every_registry(()))
        self._logins: dict[SecretName, Credentials] = {}

    def create(self, names: Iterable[SecretName], login: Credentials) -> None:
        self._logins |= dict.fromkeys(names, login)
        self._write()

    def cover(self, images: Iterable[str]) -> None:
        if (wanted := dict.fromkeys(keys_for_every_registry(images))).keys() - self._hosts.keys():
            self._hosts |= wanted
            self._write()

    def forget(self, names: Iterable[SecretName]) -> set[Credentials]:
        """Return the logins that no secret holds any more."""
        forgotten = {self._logins.pop(name) for name in names}
        return forgotten - set(self._logins.values())

    def _write(self) -> None:
        for name, login in self._logins.items():
            content = {"type": DOCKER_CONFIG_JSON, "data": secret_data(login, self._hosts)}
            self._put(stub("v1", "Secret", name.name, name.namespace, **content))
