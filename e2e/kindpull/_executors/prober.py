"""Which pulls a set of pods comes to, and in what order a kubelet is asked about them."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from kindpull._analysis.diagnosis import AdmittedPod, Diagnosis, Standing
from kindpull._analysis.outcomes import Obstacle, Phase, PodResult, PullResult
from kindpull._analysis.privacy import ImagePrivacy
from kindpull._executors.pull_secret_view import PullSecretView
from kindpull._objects.images import Reference, parsed
from kindpull._objects.pods import (
    PULL_POLICIES,
    Container,
    PodIdentity,
    PodTemplate,
    lists_secrets_properly,
)
from kindpull._objects.resources import is_dns_label
from kindpull._objects.trees import mapping
from kindpull._report.model import Status

_OF_EVERY_INSTALL = ("", "pre-install", "post-install", "PreSync", "Sync", "PostSync")


@dataclass(frozen=True)
class Pull:
    """One pull of one image. Two that are equal get the same verdict."""

    identity: PodIdentity
    image: str
    policy: str
    public: bool
    expected: Diagnosis | Obstacle
    """What the pod's secrets seem to be worth, or why it should be refused."""
    metadata: str
    """The pod's labels and annotations, if anything at admission may read them."""
    template: PodTemplate = field(compare=False)
    container: str = field(compare=False)

    @property
    def workload(self) -> str:
        return self.template.owner.name

    @property
    def is_likely(self) -> bool:
        if isinstance(self.expected, Obstacle):
            return False
        return self.expected.would_pull or self.public

    @property
    def probe_policy(self) -> str:
        """From 1.35 an open image in the cache would hide a secret that fails on a fresh node."""
        is_spoilt = isinstance(self.expected, Diagnosis) and self.expected.having(
            Standing.UNPARSABLE
        )
        return "Always" if is_spoilt and self.policy == "IfNotPresent" else self.policy

    @property
    def full_name(self) -> str:
        return str(Reference.parse(self.image))


_PodPulls = Mapping[Container, Pull | PullResult]


class Kubelet(Protocol):
    def decide(self, pulls: Sequence[Pull], view: PullSecretView) -> Mapping[Pull, PullResult]:
        """Give a verdict on each of these pulls, which may all be made at once."""


class Prober:
    def __init__(self, kubelet: Kubelet, privacy: ImagePrivacy) -> None:
        self._kubelet, self._privacy = kubelet, privacy
        self._public: dict[Reference, bool] = {}
        self._known: dict[Pull, PullResult] = {}
        self._brought: set[str] = set()
        """The images that a node has been given by a pod that surely runs."""

    def forget(self) -> None:
        """Ask again even about a pull whose account and secrets have not changed."""
        self._known = {}

    def probe(
        self,
        pods: Sequence[tuple[PodTemplate, Phase]],
        view: PullSecretView,
        may_create: Callable[[PodTemplate], tuple[str, ...]],
        *,
        by_metadata: bool = False,
    ) -> Iterator[PodResult]:
        """Without `by_metadata`, pods that differ only in labels or annotations count as one."""
        self._privacy.ask_ahead(c.image for each, _ in pods for c in each.containers)
        wanted = [
            {c: self._pull(each, c, view, by_metadata) for c in each.containers} for each, _ in pods
        ]
        pulls = dict.fromkeys(p for each in wanted for p in each.values() if isinstance(p, Pull))
        # A verdict under Never depends on who else has pulled by now.
        due = [pull for pull in pulls if pull not in self._known or pull.policy == "Never"]
        for wave in filter(None, _waves(due)):
            self._known |= self._kubelet.decide(wave, view)
        for (template, phase), own in zip(pods, wanted, strict=True):
            self._brought.update(self._brings(own) if _surely_runs(template, phase) else ())
        for (template, phase), own in zip(pods, wanted, strict=True):
            results = {
                c: self._result(p, own) if isinstance(p, Pull) else p for c, p in own.items()
            }
            yield PodResult(template, phase, results, may_create(template))

    def _brings(self, pod: _PodPulls) -> set[str]:
        pulls = (p for p in pod.values() if isinstance(p, Pull) and p.policy != "Never")
        return {each.full_name for each in pulls if self._known[each].status is Status.OK}

    def _result(self, pull: Pull, pod: _PodPulls) -> PullResult:
        """Every probe really pulls, even that of a pod which may never run."""
        result = self._known[pull]
        is_in_doubt = pull.policy == "Never" and pull.full_name not in self._brought
        if is_in_doubt and result.status is Status.OK and pull.full_name not in self._brings(pod):
            return PullResult(Status.NOT_TESTED, result.diagnosis, Obstacle.NEVER_PULLED)
        return result

    def _pull(
        self, template: PodTemplate, container: Container, view: PullSecretView, by_metadata: bool
    ) -> Pull | PullResult:
        if template.change and (doubt := template.change.doubt):
            return PullResult(Status.NOT_TESTED, obstacle=Obstacle.POLICY, detail=doubt)
        if obstacle := _obstacle(template, container):
            return PullResult(Status.NOT_TESTED, obstacle=obstacle)
        identity, image, policy = template.identity, container.image, container.pull_policy
        # The registry has one copy of an image, however many ways the input spells its name.
        public = self._public.setdefault(Reference.parse(image), self._privacy.is_public(image))
        pod = view.admit(identity)
        expected = (
            view.diagnose(pod, identity.namespace, image, policy)
            if isinstance(pod, AdmittedPod)
            else pod
        )
        metadata = repr(template.body.get("metadata")) if by_metadata else ""
        return Pull(identity, image, policy, public, expected, metadata, template, container.name)


def _surely_runs(template: PodTemplate, phase: Phase) -> bool:
    """Tell whether every install makes this pod, and makes it at once."""
    spec = mapping(template.owner.body, "spec")
    is_idle = template.owner.is_a("CronJob") or spec.get("replicas") == 0 or spec.get("suspend")
    return not is_idle and phase.hook in _OF_EVERY_INSTALL


def _obstacle(template: PodTemplate, container: Container) -> Obstacle | None:
    """Return what keeps a pod from being made at all."""
    if not lists_secrets_properly(template.spec):
        return Obstacle.MISSHAPEN_SECRETS
    if not is_dns_label(template.namespace):
        return Obstacle.INVALID_NAMESPACE
    if not parsed(container.image):
        return Obstacle.INVALID_IMAGE
    return None if container.pull_policy in PULL_POLICIES else Obstacle.INVALID_POLICY


def _waves(pulls: Sequence[Pull]) -> Iterator[list[Pull]]:
    """A doubtful pull waits for any that should bring its image, and so meets a cached copy as it
    would on a real node. Pulls of one image with different logins take turns, so that the
    kubelet's record is the same in every run. `Never` goes last: it depends on that record."""
    never = [pull for pull in pulls if pull.policy == "Never"]
    likely = [pull for pull in pulls if pull.policy != "Never" and pull.is_likely]
    doubtful = [pull for pull in pulls if pull.policy != "Never" and not pull.is_likely]
    turns: dict[str, dict[Hashable, int]] = {}
    waves: list[list[Pull]] = [[]]
    for pull in likely:
        credentials = pull.expected.credentials if isinstance(pull.expected, Diagnosis) else ()
        taken = turns.setdefault(pull.full_name, {})
        turn = taken.setdefault(tuple(each.hash for each in credentials), len(taken))
        waves += [[]] * (turn == len(waves))
        waves[turn].append(pull)
    waves[0] += [pull for pull in doubtful if pull.full_name not in turns]
    yield from waves
    yield [pull for pull in doubtful if pull.full_name in turns]
    yield never
