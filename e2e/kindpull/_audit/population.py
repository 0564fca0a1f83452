"""All that was read of a cluster. Pods that are alike are kept once, so it stays small."""

import contextlib
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from kindpull._audit.image_states import ImageState
from kindpull._audit.records import (
    AccountRecord,
    AuditRecord,
    OwnerRecord,
    PodRecord,
    PodShape,
    SecretRecord,
    WarningRecord,
)
from kindpull._objects.images import parsed
from kindpull._objects.pull_secrets import ParsedSecret, SecretName
from kindpull._objects.resources import Ref

_FAILURES = {ImageState.FAILING, ImageState.REFUSED}
_LONGEST_SILENCE = timedelta(minutes=15)
"""A kubelet repeats its warning of a missing secret at least every five minutes."""


@dataclass(slots=True, eq=False)
class PodGroup:
    shape: PodShape
    first_pod: str
    nodes: int = 0
    """A bit for each of the population's nodes."""
    failing_pods: list[str] = field(default_factory=list)
    """The live ones that cannot pull."""


@dataclass
class Population:
    groups: dict[PodShape, PodGroup] = field(default_factory=dict)
    owners: dict[Ref, OwnerRecord] = field(default_factory=dict)
    accounts: dict[Ref, tuple[str, ...]] = field(default_factory=dict)
    secrets: dict[SecretName, ParsedSecret | None] = field(default_factory=dict)
    """Those that exist. One whose content was not read is None."""
    absent_secrets: set[SecretName] = field(default_factory=set)
    has_every_secret: bool = False
    refusals: dict[tuple[str, str], set[str]] = field(default_factory=dict)
    """From events: by a namespace and the full name of an image, the pods that were refused."""
    is_narrowed: bool = False
    """Only some namespaces were asked for."""
    static_pods: int = 0
    unread: dict[str, list[str]] = field(default_factory=dict)
    """What may not be read, by namespace. The empty one stands for all that are not known."""
    _nodes: dict[str, int] = field(default_factory=dict)
    _warned_missing: dict[SecretName, str] = field(default_factory=dict)
    _latest_warning: str = ""

    def add(self, record: AuditRecord | None) -> None:
        match record:
            case PodRecord(is_static=True):
                self.static_pods += 1
            case PodRecord(name, node, shape):
                group = self.groups.get(shape) or self.groups.setdefault(
                    shape, PodGroup(shape, name)
                )
                group.nodes |= 1 << self._nodes.setdefault(node, len(self._nodes)) if node else 0
                if not (shape.is_over or _FAILURES.isdisjoint(shape.states)):
                    group.failing_pods.append(name)
            case OwnerRecord(ref):
                self.owners[ref] = record
            case AccountRecord(ref, secrets):
                self.accounts[ref] = secrets
            case SecretRecord(secret, content):
                self.secrets[secret] = content
            case WarningRecord(namespace, pod, time, missing, refused):
                self._latest_warning = max(self._latest_warning, time)
                if refused:
                    self.refusals.setdefault((namespace, refused), set()).add(pod)
                for each in (SecretName(namespace, name) for name in missing):
                    self._warned_missing[each] = max(self._warned_missing.get(each, ""), time)

    def lacks(self, secret: SecretName) -> bool:
        if secret in self.secrets:
            return False
        return self.has_every_secret or secret in self.absent_secrets or self._is_missed(secret)

    def refused_pods(self, namespace: str, image: str) -> set[str]:
        return self.refusals.get((namespace, str(parsed(image))), set())

    def images(self) -> set[str]:
        of_pods = {c.image for each in self.groups for c in each.containers}
        return of_pods | {c.image for each in self.owners.values() for c in each.containers}

    def named_secrets(self) -> set[SecretName]:
        identities = {each.identity for each in self.groups}
        identities.update(each.identity for each in self.owners.values() if not each.is_over)
        used = {Ref("ServiceAccount", each.namespace, each.account) for each in identities}
        lists = [(each.namespace, each.secrets) for each in identities]
        lists += ((each.namespace, self.accounts.get(each, ())) for each in used)
        return {SecretName(namespace, name) for namespace, names in lists for name in names if name}

    def node_names(self, nodes: int, most: int) -> list[str]:
        """The first of them in the order of reading, and how many more there are."""
        names, rest, shown = list(self._nodes), nodes, list[str]()
        while rest and len(shown) < most:
            shown.append(names[(rest & -rest).bit_length() - 1])
            rest &= rest - 1
        return [*shown, *[f"{rest.bit_count()} more"] * bool(rest)]

    def _is_missed(self, secret: SecretName) -> bool:
        """An event outlives its cause by an hour."""
        if (warned := self._warned_missing.get(secret)) is None:
            return False
        with contextlib.suppress(ValueError, TypeError):
            latest, last = map(datetime.fromisoformat, (self._latest_warning, warned))
            return latest - last < _LONGEST_SILENCE
        return True
