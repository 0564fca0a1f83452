"""Gets the kubelet's verdict on pod templates, many at a time."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kindpull._check.resources import Resource
from kindpull._check.trial.images import Images, parsed
from kindpull._check.trial.ledger import Ledger
from kindpull._check.trial.probe_pods import Identity, Probe, PullKey, plan, pull_key
from kindpull._check.trial.record import Moment, Probed, Pull, Record, Refusal
from kindpull._check.trial.secrets import Secrets
from kindpull._check.workloads import (
    Container,
    containers,
    lists_secrets_properly,
    pod_spec,
    secret_names,
)
from kindpull._cluster.cluster import Cluster
from kindpull._host.errors import InfrastructureError
from kindpull._host.waiting import NotYet, wait_for
from kindpull._kube.api import Object, Refused
from kindpull._pulls import evidence
from kindpull._pulls.diagnosis import Diagnosis, diagnose
from kindpull._pulls.observe import Observer
from kindpull._pulls.outcome import Outcome
from kindpull._report.model import Evidence, Status

_PODS_AT_ONCE = 16
"""More only adds to the kubelet's retries of those that are decided already."""


@dataclass(frozen=True)
class _Answer:
    status: Status
    secrets: tuple[str, ...] = ()
    diagnosis: Diagnosis | None = None
    obstacle: str = ""
    evidence: Evidence | None = None


class Prober:
    def __init__(
        self, cluster: Cluster, ledger: Ledger, images: Images, secrets: Secrets, record: Record
    ) -> None:
        self._cluster, self._api, self._ledger = cluster, cluster.api, ledger
        self._images, self._secrets, self._record = images, secrets, record
        self._observer = Observer(cluster)
        self._answers: dict[tuple[Identity, PullKey], _Answer] = {}
        self._existing: dict[tuple[str, str], dict[str, Object]] = {}

    def probe(self, queue: Sequence[tuple[Resource, Moment]]) -> None:
        """Probe these workloads against the cluster as it is now."""
        self._answers, self._existing = {}, {}
        workloads = [each for each, _ in queue if lists_secrets_properly(pod_spec(each))]
        images = [c.image for each in workloads for c in _containers(each)]
        self._secrets.cover(images)
        self._images.clear_cache_of(images)
        for wave in self._waves(workloads):
            self._run(wave)
        for workload, moment in queue:
            self._enter(workload, moment)

    def _waves(self, workloads: list[Resource]) -> Iterator[list[Probe]]:
        """A doubtful pod waits for any that should pull its image, and so meets a cached copy as
        it would on a real node. `Never` goes last: it has a verdict only if another has pulled."""
        never = [w for w in workloads if any(c.pull_policy == "Never" for c in _containers(w))]
        likely = [w for w in workloads if w not in never and self._should_pull(w)]
        doubtful = [w for w in workloads if w not in never and w not in likely]
        brought = {parsed(c.image) for each in likely for c in _containers(each)}
        later = [w for w in doubtful if any(parsed(c.image) in brought for c in _containers(w))]
        at_once = [each for each in doubtful if each not in later]
        yield [*plan(likely, shared=True), *plan(at_once, shared=False)]
        yield list(plan(later, shared=False))
        yield list(plan(never, shared=False))

    def _should_pull(self, workload: Resource) -> bool:
        identity = Identity.of(workload)
        if any(self._secrets.is_by_hand(identity.namespace, n) for n in self._listed(identity)):
            return True
        images = [each.image for each in _containers(workload)]
        return all(parsed(image) and self._images.is_public(image) for image in images)

    def _listed(self, identity: Identity) -> tuple[str, ...]:
        account = self._all("ServiceAccount", identity.namespace).get(identity.account, {})
        return identity.secrets or secret_names(account)

    def _all(self, kind: str, namespace: str) -> dict[str, Object]:
        if (kind, namespace) not in self._existing:
            items = self._api.items("v1", kind, namespace)
            self._existing[kind, namespace] = {item["metadata"]["name"]: item for item in items}
        return self._existing[kind, namespace]

    def _run(self, probes: list[Probe]) -> None:
        running: deque[tuple[Probe, Object]] = deque()
        for probe in probes:
            # A quota may allow as few as one pod.
            room = 1 if self._all("ResourceQuota", probe.identity.namespace) else _PODS_AT_ONCE
            while len(running) >= room:
                self._judge(*running.popleft())
            self._images.serve(image for image, _ in probe.names)
            try:
                running.append((probe, self._create(probe)))
            except Refused as error:
                if error.status >= 500:
                    raise
                refused = _Answer(
                    Status.NOT_TESTED, obstacle=f"its pod is refused: {error.message}"
                )
                self._answers |= {(probe.identity, key): refused for key in probe.names}
        while running:
            self._judge(*running.popleft())

    def _create(self, probe: Probe) -> Object:
        identity = probe.identity
        under_quota = bool(self._all("ResourceQuota", identity.namespace))
        has_account = identity.account in self._all("ServiceAccount", identity.namespace)

        def attempt() -> Object:
            wanted = probe.pod(self._cluster.control_plane.name, under_quota=under_quota)
            try:
                pod = self._ledger.put(wanted).body
            except Refused as error:
                if "status unknown for quota" in error.message:
                    raise NotYet(error.message) from None
                raise
            # Admission reads accounts from a cache, which may be a moment behind.
            if not has_account or set(self._listed(identity)) - set(secret_names(pod["spec"])):
                self._api.delete(pod)
                raise NotYet("the API server still sees the ServiceAccount as it was")
            return pod

        what = f"the probe of {probe.title} to be admitted"
        return wait_for(what, attempt, timeout=self._cluster.settings.timeout)

    def _judge(self, probe: Probe, pod: Object) -> None:
        uid, listed = pod["metadata"]["uid"], secret_names(pod["spec"])
        seen = {
            key: self._observer.wait(uid, name, f"{key[0]} for {probe.title}")
            for key, name in probe.names.items()
        }
        gathered = None
        for key, observation in seen.items():
            if observation.outcome.usable:
                answer = _Answer(Status.OK, listed)
            elif observation.outcome is Outcome.DENIED:
                now = self._cluster.watch.pod(uid) or pod
                gathered = gathered or evidence.collect(self._cluster, [now])
                diagnosis = diagnose(self._cluster, pod, observation.image)
                answer = _Answer(Status.DENIED, listed, diagnosis, evidence=gathered)
            elif observation.outcome is Outcome.ABSENT:
                obstacle = "its pull policy is Never, and no other pod brings the image"
                answer = _Answer(Status.NOT_TESTED, listed, obstacle=obstacle)
            else:
                self._cluster.check_health()
                raise InfrastructureError(
                    f"The pull of {key[0]} failed for a reason other than its credentials, so "
                    f"there is no verdict. {observation.detail}"
                )
            self._answers[probe.identity, key] = answer
        self._api.delete(pod)

    def _enter(self, workload: Resource, moment: Moment) -> None:
        spec, identity = pod_spec(workload), Identity.of(workload)
        answers = [(each, self._answer(workload, each)) for each in containers(spec)]
        refused = [a.obstacle for _, a in answers if "service account" in a.obstacle]
        if refused:
            message = refused[0].partition("forbidden: ")[2] or refused[0]
            self._record.refusals.append(Refusal(workload, message, moment, identity.account))
            absent = _Answer(Status.NOT_TESTED, obstacle="its ServiceAccount is absent")
            answers = [(each, absent) for each, _ in answers]
        listed = next((answer.secrets for _, answer in answers if answer.secrets), ())
        present = self._all("Secret", workload.namespace) if listed else {}
        self._record.probes.append(
            Probed(
                workload,
                moment,
                tuple(Pull(c, a.status, a.diagnosis, a.obstacle) for c, a in answers),
                listed,
                tuple(name for name in listed if name and name not in present),
                next((answer.evidence for _, answer in answers if answer.evidence), None),
            )
        )

    def _answer(self, workload: Resource, container: Container) -> _Answer:
        if not lists_secrets_properly(pod_spec(workload)):
            return _Answer(Status.NOT_TESTED, obstacle="its imagePullSecrets have the wrong shape")
        what = "pull policy" if parsed(container.image) else f"image name {container.image!r}"
        invalid = _Answer(Status.NOT_TESTED, obstacle=f"the {what} is not valid")
        return self._answers.get((Identity.of(workload), pull_key(container)), invalid)


def _containers(workload: Resource) -> tuple[Container, ...]:
    return containers(pod_spec(workload))
