"""Holds what was read from a cluster. Identical replicas are stored once, to save memory."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice

from kindpull._analysis.secrets import Existence, KnownSecrets
from kindpull._audit.image_states import ImageState
from kindpull._audit.records import (
    AuditRecord,
    EventRecord,
    OwnerRecord,
    PodRecord,
    PodShape,
    SecretRecord,
    ServiceAccountRecord,
)
from kindpull._objects.images import parsed
from kindpull._objects.pull_secrets import ParsedSecret, SecretName
from kindpull._objects.resources import Ref

_FAILED_STATES = {ImageState.FAILING, ImageState.REFUSED}
_WARNING_LIFETIME = timedelta(minutes=15)
"""A kubelet repeats its warning of a missing secret at least every five minutes."""


@dataclass(slots=True, eq=False)
class PodGroup:
    shape: PodShape
    first_pod: str
    nodes: int = 0
    """This bit mask has one bit for each node of the snapshot."""
    failing_pods: list[str] = field(default_factory=list)
    """These are the names of the live pods that cannot pull."""


@dataclass
class ClusterSnapshot:
    groups: dict[PodShape, PodGroup] = field(default_factory=dict)
    owners: dict[Ref, OwnerRecord] = field(default_factory=dict)
    accounts: dict[Ref, tuple[str, ...]] = field(default_factory=dict)
    secrets: dict[SecretName, ParsedSecret | None] = field(default_factory=dict)
    """These Secrets exist. The value is None if the content was not read."""
    absent_secrets: set[SecretName] = field(default_factory=set)
    has_every_secret: bool = False
    refusals: dict[tuple[str, str], set[str]] = field(default_factory=dict)
    """This maps a namespace and a full image name to the pods that events show were refused."""
    is_partial: bool = False
    """A snapshot is partial if only some namespaces were asked for."""
    static_pods: int = 0
    forbidden: dict[str, list[str]] = field(default_factory=dict)
    """This lists the resources that RBAC hides, by namespace. The key '' means all namespaces."""
    _nodes: dict[str, int] = field(default_factory=dict)
    _warned_missing: dict[SecretName, str] = field(default_factory=dict)
    _failing_pods: set[tuple[str, str]] = field(default_factory=set)
    _latest_warning: str = ""

    def add(self, record: AuditRecord | None) -> None:
        match record:
            case PodRecord(is_static=True):
                self.static_pods += 1
            case PodRecord(name, node, shape):
                if not (group := self.groups.get(shape)):
                    group = self.groups[shape] = PodGroup(shape, name)
                group.nodes |= 1 << self._nodes.setdefault(node, len(self._nodes)) if node else 0
                if not (shape.is_finished or _FAILED_STATES.isdisjoint(shape.states)):
                    group.failing_pods.append(name)
                    self._failing_pods.add((shape.identity.namespace, name))
            case OwnerRecord(ref):
                self.owners[ref] = record
            case ServiceAccountRecord(ref, secrets):
                self.accounts[ref] = secrets
            case SecretRecord(secret, content):
                self.secrets[secret] = content
            case EventRecord(namespace, pod, time, missing, refused):
                self._latest_warning = max(self._latest_warning, time)
                if refused:
                    self.refusals.setdefault((namespace, refused), set()).add(pod)
                for each in (SecretName(namespace, name) for name in missing):
                    self._warned_missing[each] = max(self._warned_missing.get(each, ""), time)

    def is_secret_missing(self, secret: SecretName) -> bool:
        known = KnownSecrets(
            self.secrets, self.has_every_secret, is_reported_missing=self._is_absent
        )
        return known.existence(secret) is Existence.MISSING

    def _is_absent(self, secret: SecretName) -> bool:
        return secret in self.absent_secrets or self._is_warned_of(secret)

    def refused_pods(self, namespace: str, image: str) -> set[str]:
        return self.refusals.get((namespace, str(parsed(image))), set())

    def had_refused_pod(self, owner: Ref, image: str) -> bool:
        """Say whether a deleted pod was refused. Only its name links it to its owner."""
        return any(
            pod.startswith(f"{owner.name}-") and (owner.namespace, pod) not in self._failing_pods
            for pod in self.refused_pods(owner.namespace, image)
        )

    def images(self) -> set[str]:
        of_pods = {c.image for each in self.groups for c in each.containers}
        return of_pods | {c.image for each in self.owners.values() for c in each.containers}

    def listed_secrets(self) -> set[SecretName]:
        identities = {each.identity for each in self.groups}
        identities.update(each.identity for each in self.owners.values() if not each.is_finished)
        used = {Ref("ServiceAccount", each.namespace, each.account) for each in identities}
        lists = [(each.namespace, each.secrets) for each in identities]
        lists += ((each.namespace, self.accounts.get(each, ())) for each in used)
        return {SecretName(namespace, name) for namespace, names in lists for name in names if name}

    def node_names(self, nodes: int, most: int) -> list[str]:
        """Return the names of the first nodes in a bit mask, and a count of the rest."""
        names, rest = list(self._nodes), nodes.bit_count() - most
        shown = [names[index] for index in islice(node_indexes(nodes), most)]
        return [*shown, f"{rest} more"] if rest > 0 else shown

    def _is_warned_of(self, secret: SecretName) -> bool:
        """Say whether the kubelet still warns of a missing Secret. Old events linger an hour."""
        if (warned := self._warned_missing.get(secret)) is None:
            return False
        with contextlib.suppress(ValueError, TypeError):
            latest, last = map(datetime.fromisoformat, (self._latest_warning, warned))
            return latest - last < _WARNING_LIFETIME
        return True


def node_indexes(nodes: int) -> Iterator[int]:
    while nodes:
        yield (nodes & -nodes).bit_length() - 1
        nodes &= nodes - 1
