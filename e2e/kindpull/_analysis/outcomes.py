"""What happened to a release, as plain facts. They are the same whoever reports them."""

import functools
import itertools
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Self, TypeVar

from kindpull._analysis.diagnosis import Diagnosis, PodSecret, Standing
from kindpull._analysis.notes import Note
from kindpull._analysis.pull_outcome import PullOutcome
from kindpull._asking.registries import Answer
from kindpull._charts.chart import Chart
from kindpull._objects.node_features import NodeFeatures
from kindpull._objects.pods import Container, PodTemplate
from kindpull._objects.resources import Ref, Resource
from kindpull._report.model import Evidence, Status


@dataclass(frozen=True)
class Phase:
    """The point in a release's life at which a pod is created."""

    hook: str = ""
    rotated: bool = False
    retry: bool = False
    """The same pod a while later, when the rest of the install or upgrade is in place."""
    by_argo_cd: bool = False


class Obstacle(Enum):
    """Why a pull has no verdict."""

    INVALID_IMAGE = auto()
    INVALID_POLICY = auto()
    INVALID_NAMESPACE = auto()
    MISSHAPEN_SECRETS = auto()
    ABSENT_ACCOUNT = auto()
    UNLISTED_SECRET = auto()
    """The account enforces mountable secrets, and the pod names another."""
    POD_REFUSED = auto()
    NEVER_PULLED = auto()
    CONTROLLER_DECIDES = auto()
    """It is denied as it is written, and its secrets may come from elsewhere."""
    MAYBE_PUBLIC = auto()
    """It is denied only if its image is private, which nothing tells."""
    NO_REPLY = auto()
    """Its registry was asked about the image or a login, and gave no clear answer."""
    ACCOUNT_BY_HAND = auto()
    MAYBE_DEPLOYED = auto()
    """Its secret lies in the repository, and a release that is not followed may deploy it."""
    NEW_BY_HAND = auto()
    """Its secret is made by hand, and the version that it is upgraded from had no need of it."""
    NEAR_NAMES = auto()
    TWO_REGISTRIES = auto()
    POLICY = auto()
    """An admission policy may change the pod or make its secret, and could not be run."""
    VARIABLE = auto()
    """It depends on a variable that is not set, or is encrypted."""
    HELD_BACK = auto()
    """Its secret comes from something that is suspended."""
    CUT_SHORT = auto()


@dataclass(frozen=True)
class PullResult:
    status: Status
    diagnosis: Diagnosis | None = None
    """Absent if the pod was never admitted."""
    obstacle: Obstacle | None = None
    detail: str = ""
    """What that obstacle is about, or the API server's own words on it."""
    evidence: Evidence | None = None
    registry: Answer | None = None
    """What the real registry said, if it fails on that word and not on the kubelet's."""

    @classmethod
    def of(
        cls, outcome: PullOutcome, diagnosis: Diagnosis, evidence: Evidence | None = None
    ) -> Self:
        if outcome is PullOutcome.ABSENT:
            return cls(Status.NOT_TESTED, diagnosis, Obstacle.NEVER_PULLED)
        if outcome.usable:
            return cls(Status.OK, diagnosis)
        return cls(Status.DENIED, diagnosis, evidence=evidence)


@dataclass(frozen=True)
class PodResult:
    """The verdict on one pod template in one phase."""

    template: PodTemplate
    phase: Phase
    pulls: Mapping[Container, PullResult]
    may_create: tuple[str, ...] = ()
    """The kinds of workload that its ServiceAccount may create."""

    @functools.cached_property
    def denied(self) -> dict[Container, PullResult]:
        """Those that fail for their credentials."""
        failed = ((key, pull) for key, pull in self.pulls.items() if pull.status is Status.DENIED)
        return {key: pull for key, pull in failed if pull.registry is not Answer.NOT_FOUND}

    @property
    def not_found(self) -> list[str]:
        """The images that their registries lack."""
        return [key.image for key, pull in self.pulls.items() if pull.registry is Answer.NOT_FOUND]

    @property
    def pulled(self) -> bool:
        return all(pull.status is Status.OK for pull in self.pulls.values())

    @property
    def secrets(self) -> tuple[str, ...]:
        """What its pod listed once admitted, its ServiceAccount's included."""
        return tuple(each.name for each in self._pod_secrets)

    @property
    def missing_secrets(self) -> tuple[str, ...]:
        return tuple(each.name for each in self._pod_secrets if each.standing is Standing.MISSING)

    @property
    def evidence(self) -> Evidence | None:
        return next((pull.evidence for pull in self.pulls.values() if pull.evidence), None)

    @property
    def _pod_secrets(self) -> tuple[PodSecret, ...]:
        return next((pull.diagnosis.secrets for pull in self.pulls.values() if pull.diagnosis), ())


@dataclass(frozen=True)
class Rendered:
    """One revision of the input, and those of its pod templates that the plan will probe."""

    resources: Sequence[Resource]
    templates: Sequence[PodTemplate]


@dataclass(frozen=True)
class Rejection:
    """The API server refuses an object."""

    resource: Resource
    message: str
    is_unserved: bool = False
    """It has no such kind in that version."""


@dataclass(frozen=True)
class Undefined:
    """An object's kind is another project's, and the cluster has no definition of it."""

    resource: Resource


@dataclass(frozen=True)
class Unadmitted:
    """An object waits for a webhook that does not answer, through no fault of its own."""

    resource: Resource
    message: str


@dataclass(frozen=True)
class UnknownField:
    resource: Resource
    path: str


class Failure(Enum):
    """How a workload that was really started fell short."""

    CANNOT_PULL = auto()
    CANNOT_START = auto()
    CRASHED = auto()
    TOO_SLOW_TO_START = auto()
    TOO_SLOW_TO_FINISH = auto()
    STILL_BUSY = auto()
    CREATED_NOTHING = auto()
    NO_ANSWER = auto()


@dataclass(frozen=True)
class RealRun:
    """A workload was started with the user's own image."""

    template: PodTemplate
    failure: Failure | None = None
    detail: str = ""
    log: str = ""
    evidence: Evidence | None = None
    silent_webhook: str = ""
    """A mutating one that it should serve, and does not."""


@dataclass(frozen=True)
class Watched:
    """Operators were given time to work."""

    seconds: float
    quiet_seconds: float
    node: NodeFeatures


@dataclass(frozen=True)
class NeedsCluster:
    """What a chart writes depends on objects that it looks up, and that were not there."""

    chart: Chart
    helm_says: str = ""
    """If it would not render."""
    on_upgrade: bool = False
    workloads: Sequence[str] = ()
    """Those that appear or change if it finds what it looks for."""


@dataclass(frozen=True)
class AssumedAccount:
    """A ServiceAccount that is made by hand. An empty one stands for it."""

    account: Ref


@dataclass(frozen=True)
class Rotation:
    old_names: frozenset[str]


Outcome = (
    PodResult
    | Rendered
    | Rejection
    | Undefined
    | Unadmitted
    | UnknownField
    | RealRun
    | Watched
    | NeedsCluster
    | AssumedAccount
    | Rotation
    | Note
)

T = TypeVar("T")


@dataclass(frozen=True)
class Outcomes:
    """All the outcomes of a check in the order they came, indexed for the findings."""

    sequence: Sequence[Outcome]

    def of_type(self, kind: type[T]) -> list[T]:
        return [each for each in self.sequence if isinstance(each, kind)]

    @functools.cached_property
    def resources(self) -> list[Resource]:
        """The input's objects, each as it was first rendered."""
        first: dict[Hashable, Resource] = {}
        for each in self.renderings:
            first.setdefault(each.id, each)
        return list(first.values())

    @functools.cached_property
    def renderings(self) -> list[Resource]:
        """The input's objects in every form that they took."""
        every = (r for revision in self.of_type(Rendered) for r in revision.resources)
        return list(dict.fromkeys(every))

    @functools.cached_property
    def templates(self) -> dict[Hashable, PodTemplate]:
        """Each in its latest form, the input's first and then those that operators made."""
        written = (each for revision in self.of_type(Rendered) for each in revision.templates)
        probed = (each.template for each in self.of_type(PodResult))
        return {each.id: each for each in itertools.chain(written, probed)}

    @functools.cached_property
    def pods(self) -> list[PodResult]:
        """The kubelet keeps trying, so a secret that is only a little late is no fault."""
        kept: list[PodResult] = []
        latest: dict[Hashable, int] = {}
        for pod in self.of_type(PodResult):
            place = latest.get(pod.template.id)
            if pod.phase.retry and place is not None and _was_too_early(kept[place], pod):
                kept[place] = pod
            else:
                latest[pod.template.id] = len(kept)
                kept.append(pod)
        return kept

    def pods_of(self, template: PodTemplate) -> list[PodResult]:
        return self._pods_by_template.get(template.id, [])

    @functools.cached_property
    def runs(self) -> dict[Hashable, RealRun]:
        """For each template that really ran: the last word on its failure, if it had one."""
        failures_last = sorted(self.of_type(RealRun), key=lambda each: bool(each.failure))
        return {each.template.id: each for each in failures_last}

    @functools.cached_property
    def old_secrets(self) -> frozenset[str]:
        return frozenset(name for each in self.of_type(Rotation) for name in each.old_names)

    @functools.cached_property
    def _pods_by_template(self) -> dict[Hashable, list[PodResult]]:
        found: dict[Hashable, list[PodResult]] = {}
        for pod in self.pods:
            found.setdefault(pod.template.id, []).append(pod)
        return found


def _was_too_early(earlier: PodResult, later: PodResult) -> bool:
    """For its secret, or for a webhook that registers itself.

    A ServiceAccount that has changed since does nothing for a pod that exists already.
    """
    is_waiting = bool(earlier.missing_secrets) and earlier.secrets == later.secrets
    return is_waiting or (later.template.is_mutated and not earlier.template.is_mutated)
