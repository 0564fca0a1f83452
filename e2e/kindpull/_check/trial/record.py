"""What happened on the cluster. The findings are drawn from this alone."""

from collections import defaultdict
from dataclasses import dataclass, field

from kindpull._check.resources import Ref, Resource
from kindpull._check.workloads import Container
from kindpull._pulls.diagnosis import Diagnosis
from kindpull._report.model import Evidence, Status


@dataclass(frozen=True)
class Pull:
    container: Container
    status: Status
    diagnosis: Diagnosis | None = None
    """Why it was denied."""
    obstacle: str = ""
    """Why it was not tested."""


@dataclass(frozen=True)
class Moment:
    """A point in the release's life."""

    hook: str = ""
    rotated: bool = False


@dataclass(frozen=True)
class Probed:
    """The kubelet's verdict on one workload at one moment."""

    workload: Resource
    moment: Moment
    pulls: tuple[Pull, ...]
    secrets: tuple[str, ...] = ()
    """What its pod listed once admitted, its ServiceAccount's included."""
    missing_secrets: tuple[str, ...] = ()
    evidence: Evidence | None = None

    @property
    def denied(self) -> list[Pull]:
        return [pull for pull in self.pulls if pull.status is Status.DENIED]

    @property
    def pulled(self) -> bool:
        return all(pull.status is Status.OK for pull in self.pulls)


@dataclass(frozen=True)
class Refusal:
    resource: Resource
    message: str
    moment: Moment = field(default_factory=Moment)
    absent_account: str = ""
    """Set if the object itself was accepted, and its pods are refused for want of this account."""


@dataclass(frozen=True)
class Trouble:
    """Why a workload that was really started did not do its work."""

    what: str
    log: str = ""
    evidence: Evidence | None = None


@dataclass
class Record:
    resources: list[Resource] = field(default_factory=list)
    """The input as it was installed."""
    workloads: dict[Ref, Resource] = field(default_factory=dict)
    probes: list[Probed] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    unknown_fields: list[tuple[Resource, str]] = field(default_factory=list)
    created: set[Ref] = field(default_factory=set)
    """The workloads that operators made."""
    operators: dict[Ref, tuple[str, ...]] = field(default_factory=dict)
    """The workloads that may create others, with the kinds that they may create."""
    started: set[Ref] = field(default_factory=set)
    troubles: dict[Ref, Trouble] = field(default_factory=dict)
    asides: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """A sentence, and the things that it applies to."""
    old_secrets: set[str] = field(default_factory=set)
    """The names that the rotation retired."""
