"""Gets the real kubelet's verdict on pulls, through probe pods, many at a time."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kindpull._analysis.diagnosis import Diagnosis
from kindpull._analysis.outcomes import Obstacle, PullResult
from kindpull._analysis.pull_outcome import PullOutcome
from kindpull._executors.kind.evidence import CheckEvidence
from kindpull._executors.kind.images import ServedImages
from kindpull._executors.kind.probe_pods import PROBE_LABEL, ProbePod, probe_pods
from kindpull._executors.kind.writer import ObjectWriter
from kindpull._executors.prober import Pull
from kindpull._executors.pull_secret_view import PullSecretView
from kindpull._host.errors import InfrastructureError
from kindpull._host.waiting import NotYet, wait_for
from kindpull._kube.api import Api, Object, Refused
from kindpull._objects.pods import secret_names
from kindpull._objects.resources import is_dns_subdomain
from kindpull._pulls.observe import Observer
from kindpull._report.model import Status

_PODS_AT_ONCE = 16
"""More only adds to the kubelet's retries of those that are decided already."""


@dataclass(frozen=True)
class RealKubelet:
    api: Api
    writer: ObjectWriter
    images: ServedImages
    observer: Observer
    evidence: CheckEvidence
    node: Object
    timeout: float

    def decide(self, pulls: Sequence[Pull], view: PullSecretView) -> dict[Pull, PullResult]:
        results: dict[Pull, PullResult] = {}
        running: deque[tuple[ProbePod, Object]] = deque()
        later = [pull.image for pull in pulls]
        for probe in probe_pods(pulls):
            if self._has_a_hidden_account(probe):
                absent = PullResult(Status.NOT_TESTED, obstacle=Obstacle.ABSENT_ACCOUNT)
                results |= dict.fromkeys(probe.pulls, absent)
                continue
            under_quota = bool(view.by_name("ResourceQuota", probe.identity.namespace))
            while len(running) >= (1 if under_quota else _PODS_AT_ONCE):  # it may allow just one
                results |= self._judge(*running.popleft(), view)
            self.images.serve({pull.image: pull.public for pull in probe.pulls}, later)
            later = []
            try:
                running.append((probe, self._create(probe, under_quota=under_quota)))
            except Refused as error:
                if error.status >= 500:
                    raise
                results |= {pull: _refused(pull, error) for pull in probe.pulls}
        while running:
            results |= self._judge(*running.popleft(), view)
        return results

    def _has_a_hidden_account(self, probe: ProbePod) -> bool:
        """One of the user's on a kept cluster, by which the API server would admit the pod."""
        name, namespace = probe.identity.account, probe.identity.namespace
        is_absent = probe.pulls[0].expected is Obstacle.ABSENT_ACCOUNT and is_dns_subdomain(name)
        return is_absent and self.api.get("v1", "ServiceAccount", name, namespace) is not None

    def _create(self, probe: ProbePod, *, under_quota: bool) -> Object:
        expected = probe.pulls[0].expected

        def attempt() -> Object:
            try:
                pod = self.writer.put(probe.manifest(self.node, under_quota=under_quota)).body
            except Refused as error:
                if "status unknown for quota" in error.message:
                    raise NotYet(error.message) from None
                raise
            # Admission reads accounts from a cache, which may be a moment behind.
            listed = set(secret_names(pod["spec"]))
            if isinstance(expected, Obstacle) or set(expected.pod.secrets) - listed:
                self.api.delete(pod)
                raise NotYet("the API server still sees the ServiceAccount as it was")
            return self._without_injected(pod, probe)

        what = f"the probe of {probe.pulls[0].workload} to be admitted"
        return wait_for(what, attempt, timeout=self.timeout)

    def _without_injected(self, pod: Object, probe: ProbePod) -> Object:
        """A webhook's init container cannot run here, and no pull would come after it.

        So the pod is made again, with the secrets that it was given and nothing that selects it.
        """
        if not pod["spec"].get("initContainers"):
            return pod
        self.api.delete(pod)
        plain = probe.manifest(self.node, under_quota=False)
        plain["metadata"] |= {"labels": {PROBE_LABEL: "true"}, "annotations": {}}
        plain["spec"]["imagePullSecrets"] = pod["spec"].get("imagePullSecrets")
        return self.writer.put(plain).body

    def _judge(self, probe: ProbePod, pod: Object, view: PullSecretView) -> dict[Pull, PullResult]:
        uid = pod["metadata"]["uid"]
        seen = {
            pull: self.observer.wait(uid, name, f"{pull.image} for {pull.workload}")
            for name, pull in probe.containers.items()
        }
        is_denied = any(each.outcome is PullOutcome.DENIED for each in seen.values())
        evidence = self.evidence.collect(probe.pulls[0].template, [pod]) if is_denied else None
        results = {}
        for pull, observation in seen.items():
            if observation.outcome is PullOutcome.ERROR:
                raise InfrastructureError(
                    f"The pull of {pull.image} failed for a reason other than its credentials, "
                    f"so there is no verdict. {observation.detail}"
                )
            diagnosis = _as_admitted(pull, secret_names(pod["spec"]), view)
            results[pull] = PullResult.of(observation.outcome, diagnosis, evidence)
        self.api.delete(pod)
        return results


def _refused(pull: Pull, error: Refused) -> PullResult:
    obstacle = pull.expected if isinstance(pull.expected, Obstacle) else Obstacle.POD_REFUSED
    return PullResult(Status.NOT_TESTED, obstacle=obstacle, detail=error.message)


def _as_admitted(pull: Pull, listed: tuple[str, ...], view: PullSecretView) -> Diagnosis:
    """A webhook may have added secrets."""
    assert isinstance(pull.expected, Diagnosis)  # or its pod would not have been kept
    if listed == pull.expected.pod.secrets:
        return pull.expected
    pod = replace(pull.expected.pod, secrets=listed, from_account=False)
    return view.diagnose(pod, pull.identity.namespace, pull.image, pull.policy)
