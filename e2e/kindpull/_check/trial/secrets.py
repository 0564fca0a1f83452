"""The pull secrets of a check: those that the user would create by hand, and the input's own."""

import base64
import json
from collections.abc import Iterable, Mapping

from kindpull._check.concealing import secret_content
from kindpull._check.options import SecretName
from kindpull._check.resources import Ref, Resource
from kindpull._check.trees import Tree, mapping, text
from kindpull._check.trial.images import parsed
from kindpull._check.trial.ledger import Ledger
from kindpull._cluster.cluster import Cluster
from kindpull._host.errors import UsageError
from kindpull._kube.templates import stub
from kindpull._pulls import keyring
from kindpull._registry.users import Credentials, basic_auth

# A glob stands for one label of a host. These cover registries that only an operator will name.
_ANY_HOST = tuple(".".join("*" * labels) for labels in range(1, 9))


class Secrets:
    def __init__(self, cluster: Cluster, ledger: Ledger) -> None:
        self._api, self._registry, self._ledger = cluster.api, cluster.registry, ledger
        self._retired: set[Credentials] = set()
        self._hosts = dict.fromkeys(_ANY_HOST)
        self._by_hand: dict[SecretName, Credentials] = {}
        self._users: dict[str, Credentials] = {}
        self._substitutes: dict[Credentials, Credentials] = {}

    def is_by_hand(self, namespace: str, name: str) -> bool:
        return SecretName(namespace, name) in self._by_hand

    def create(self, names: Iterable[SecretName], defined: Iterable[Resource]) -> None:
        """A secret that the input defines under the same name is left to the input."""
        taken = {SecretName(each.namespace, each.name) for each in defined if each.is_a("Secret")}
        credentials = self._admit(Credentials())
        self._by_hand |= {name: credentials for name in names if name not in taken}
        self._write()

    def cover(self, images: Iterable[str]) -> None:
        """No glob matches a port, so a registry with one needs an entry of its own."""
        hosts = {ref.host for ref in map(parsed, images) if ref and ":" in ref.host}
        if hosts - self._hosts.keys():
            self._hosts |= dict.fromkeys(sorted(hosts))
            self._write()

    def retire(self, names: Iterable[SecretName]) -> None:
        retired = {name: self._by_hand.pop(name) for name in names if name in self._by_hand}
        self._ledger.take_back(Ref("Secret", name.namespace, name.name) for name in retired)
        for credentials in set(retired.values()):
            self._registry.revoke(self._users.pop(credentials.username))
            self._retired.add(credentials)

    def honour(self, secret: Tree) -> Tree:
        """Have the registry accept a Secret's credentials, and return the Secret to create.

        The registry has one password for each name, but real ones share a name such as
        `$oauthtoken` among many. Only in such a clash is an entry given other credentials.
        """
        content = secret_content(secret)
        try:
            entries = keyring.entries(secret | {"data": _encoded(content)})
        except (keyring.Unparsable, LookupError, TypeError):
            return secret
        usable = [entry for entry in entries if _is_a_login(entry.credentials)]
        admitted = {entry.key: self._admit(entry.credentials) for entry in usable}
        if all(admitted[entry.key] == entry.credentials for entry in usable):
            return secret
        key = keyring.DATA_KEYS[text(secret, "type")]
        config = json.loads(content[key])
        auths = config if secret["type"] == keyring.LEGACY_DOCKERCFG else mapping(config, "auths")
        auths |= {host: {"auth": basic_auth(each)} for host, each in admitted.items()}
        return secret | {"stringData": mapping(secret, "stringData") | {key: json.dumps(config)}}

    def honour_those_in(self, namespace: str) -> None:
        """An operator may write a pull secret of its own, from a login in the values."""
        for secret in self._api.items("v1", "Secret", namespace):
            self.honour(secret)

    def revoke_all(self) -> None:
        for credentials in self._users.values():
            self._registry.revoke(credentials)

    def _admit(self, credentials: Credentials) -> Credentials:
        if credentials in self._retired or self._registry.accepts(credentials):
            return credentials
        if credentials not in self._substitutes and credentials.username not in self._users:
            try:
                self._users[credentials.username] = self._registry.add_user(credentials)
                return credentials
            except UsageError:  # a name that this registry cannot have
                pass
        if credentials not in self._substitutes:
            self._substitutes[credentials] = self._admit(Credentials())
        return self._substitutes[credentials]

    def _write(self) -> None:
        for name, credentials in self._by_hand.items():
            data = keyring.secret_data(credentials, self._hosts)
            kind = keyring.DOCKER_CONFIG_JSON
            self._ledger.put(stub("v1", "Secret", name.name, name.namespace, type=kind, data=data))


def _is_a_login(credentials: Credentials) -> bool:
    """The input may have put anything in these two fields."""
    parts = credentials.username, credentials.password
    return all(isinstance(part, str) and part for part in parts)


def _encoded(content: Mapping[str, str]) -> dict[str, str]:
    return {
        key: base64.b64encode(value.encode(errors="replace")).decode()
        for key, value in content.items()
    }
