"""The steps that a plan is made of, and what an executor must do with them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from kindpull._analysis.outcomes import Outcome, Phase
from kindpull._charts.render import Target
from kindpull._config.options import Options
from kindpull._config.parsers import OwnImage
from kindpull._objects.credentials import Credentials
from kindpull._objects.pods import PodTemplate
from kindpull._objects.pull_secrets import SecretName
from kindpull._objects.resources import Resource

DECIDE_A_PULL = ("Namespace", "ServiceAccount", "Secret")
GRANT_RIGHTS = ("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")
STORED = (*DECIDE_A_PULL, *GRANT_RIGHTS, "CustomResourceDefinition", "ConfigMap")
"""The kinds that an executor always keeps, for the pods and for a chart's `lookup`."""


@dataclass(frozen=True)
class Apply:
    """Create or update each object by itself, so that a bad one hides nothing."""

    resources: Sequence[Resource]
    start: bool = True
    """Whether workloads with the user's own images then really start."""


@dataclass(frozen=True)
class Delete:
    resources: Sequence[Resource]


@dataclass(frozen=True)
class CreateNamespace:
    """Create a namespace, unless it exists."""

    name: str


@dataclass(frozen=True)
class CreateSecrets:
    """Create pull secrets as users would, with a new login that is good for every registry."""

    names: Sequence[SecretName]


@dataclass(frozen=True)
class DeleteSecrets:
    """Delete secrets that were made by hand. A login goes with the last one that holds it."""

    names: Sequence[SecretName]


@dataclass(frozen=True)
class RevokeLogins:
    """Have the registry refuse logins that the input's own Secrets held."""

    logins: Collection[Credentials]


@dataclass(frozen=True)
class SwitchImages:
    """From now on these images really run. What ran before is no longer followed."""

    images: tuple[OwnImage, ...]


@dataclass(frozen=True)
class Milestone:
    """A part of the release's life begins."""

    doing: str
    is_on_timelines: bool = False


@dataclass(frozen=True)
class EvictImages:
    """Empty the node's cache, and with it the kubelet's records."""


@dataclass(frozen=True)
class Probe:
    """Get a verdict on each of these pods' pulls, as things now stand."""

    pods: Sequence[tuple[PodTemplate, Phase]]


@dataclass(frozen=True)
class RunHook:
    """Really run a hook that has the user's own image, and probe whatever it creates."""

    template: PodTemplate
    rotated: bool


class After(Enum):
    DEPENDENCIES = auto()
    """Only those have started, so what has been made is theirs, and is not probed."""
    INSTALL = auto()
    UPGRADE = auto()
    ROTATION = auto()


@dataclass(frozen=True)
class AwaitOperators:
    """Wait until they have made or updated their workloads, and probe those."""

    after: After
    old_secrets: frozenset[str] = frozenset()


Step = (
    Apply
    | Delete
    | CreateNamespace
    | CreateSecrets
    | DeleteSecrets
    | RevokeLogins
    | SwitchImages
    | Milestone
    | EvictImages
    | Probe
    | RunHook
    | AwaitOperators
)


Plan = Iterator[Step | Outcome]


class Executor(Protocol):
    """An executor turns steps into outcomes, and holds no opinion on them."""

    @property
    def target(self) -> Target:
        """What the charts are rendered against."""

    def execute(self, step: Step) -> Iterator[Outcome]: ...


@dataclass(frozen=True)
class Kept:
    pod: str
    kubectl: Sequence[str]
    """The start of a command line that reaches its cluster."""


class KeepingExecutor(Executor, Protocol):
    def keep(self, template: PodTemplate) -> Kept:
        """Really create a denied workload, and leave everything as it then is."""


OpenExecutor = Callable[[Options], AbstractContextManager[Executor]]
"""Gives an executor for one release, and afterwards undoes all that it did."""


def describe_step(step: Step) -> str:
    """Return a step's line in the log."""
    subjects: Iterable[object] = ()
    match step:
        case Apply(resources) | Delete(resources):
            subjects = (each.ref for each in resources)
        case CreateNamespace(name):
            subjects = [name]
        case CreateSecrets(names) | DeleteSecrets(names):
            subjects = (f"{each.namespace}/{each.name}" for each in names)
        case Probe(pods):
            subjects = dict.fromkeys(template.owner.ref for template, _ in pods)
        case Milestone(doing):
            subjects = [doing]
        case RunHook(template):
            subjects = [template.owner.ref]
    return " ".join([type(step).__name__, *map(str, subjects)])
