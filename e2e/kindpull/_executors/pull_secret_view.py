"""The accounts and secrets that pods meet, as they are at one moment."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime

from kindpull._analysis.admission import admit
from kindpull._analysis.diagnosis import AdmittedPod, Diagnosis, diagnose, with_provider
from kindpull._analysis.outcomes import Obstacle
from kindpull._objects.credentials import Credentials
from kindpull._objects.node_credentials import NodeCredentials
from kindpull._objects.pods import PodIdentity
from kindpull._objects.pull_secrets import ParsedSecret, parse_secret
from kindpull._objects.trees import Tree


class PullSecretView:
    def __init__(
        self,
        items: Callable[[str, str], Iterable[Tree]],
        accepts: Callable[[Credentials], bool],
        provider: NodeCredentials | None,
        as_written: Callable[[Credentials], Credentials] = lambda login: login,
    ) -> None:
        """`items` lists a core kind in a namespace, and `accepts` asks the registry. `as_written`
        undoes an executor's change to a login."""
        self._items, self._accepts = items, functools.cache(accepts)
        self._provider, self._as_written = provider, as_written
        self._listed: dict[tuple[str, str], dict[str, Tree]] = {}
        self._parsed: dict[tuple[str, str], ParsedSecret | None] = {}

    def by_name(self, kind: str, namespace: str) -> dict[str, Tree]:
        if (kind, namespace) not in self._listed:
            found = self._items(kind, namespace)
            self._listed[kind, namespace] = {item["metadata"]["name"]: item for item in found}
        return self._listed[kind, namespace]

    def admit(self, identity: PodIdentity) -> AdmittedPod | Obstacle:
        accounts = self.by_name("ServiceAccount", identity.namespace)
        return admit(identity, accounts.get(identity.account))

    def diagnose(self, pod: AdmittedPod, namespace: str, image: str, policy: str) -> Diagnosis:
        secret_named = functools.partial(self._secret, namespace)
        found = diagnose(pod, image, policy, secret_named, self._accepts, now=datetime.now(UTC))
        logins = (replace(e, credentials=self._as_written(e.credentials)) for e in found.logins)
        found = replace(found, logins=tuple(logins))
        return with_provider(found, self._provider, works=True) if self._provider else found

    def _secret(self, namespace: str, name: str) -> ParsedSecret | None:
        if (namespace, name) not in self._parsed:
            body = self.by_name("Secret", namespace).get(name)
            self._parsed[namespace, name] = parse_secret(body) if body else None
        return self._parsed[namespace, name]
