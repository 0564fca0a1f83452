"""Says why a pod could or could not use each of its images."""

from collections.abc import Iterator
from dataclasses import dataclass

from kindpull._analysis.denial import describe_provider, describe_secret, explain_denial
from kindpull._analysis.diagnosis import Diagnosis
from kindpull._analysis.kubelet_rules import (
    CachedImage,
    PullRecord,
    Situation,
    deciding_rule,
    is_allowlisted,
)
from kindpull._analysis.pull_outcome import PullOutcome
from kindpull._cluster import kubelet
from kindpull._cluster.node import Node
from kindpull._host.waiting import NotYet
from kindpull._kube.api import Api, Object
from kindpull._objects.images import Reference
from kindpull._objects.node_credentials import NodeCredentials
from kindpull._objects.pull_secrets import recorded_identity
from kindpull._pulls.live_diagnosis import diagnose_live
from kindpull._pulls.observe import Observation, Observer, pulls
from kindpull._registry.registry import Registry
from kindpull._report.cleaning import one_line

Line = tuple[str, str]
"""A label and its text."""

_FIXES = {
    PullOutcome.ABSENT: "Load the image onto the node, or use another pull policy than Never.",
    PullOutcome.ERROR: "This is not about credentials. Push the image, or correct its name.",
}


@dataclass(frozen=True)
class PodExplainer:
    api: Api
    registry: Registry
    observer: Observer
    minor_version: int
    provider: NodeCredentials | None

    def explain(self, pod: Object) -> Iterator[tuple[Object, str, list[Line]]]:
        """For each container: its spec, what became of its image, and the lines that say why."""
        self.registry.replay_logs()
        for container in pulls(pod):
            try:
                seen = self.observer.observe(pod, container["name"])
            except NotYet as waiting:
                yield container, "undecided", [("State", f"{waiting}.")]
            else:
                yield container, seen.outcome, list(self._lines(pod, seen))

    def _lines(self, pod: Object, seen: Observation) -> Iterator[Line]:
        if seen.detail:
            yield "Kubelet", seen.detail
        if seen.outcome is PullOutcome.ERROR:
            yield "Fix", _FIXES[seen.outcome]
            return
        diagnosis = diagnose_live(self.api, self.registry, self.provider, pod, seen.container)
        yield from _secret_lines(diagnosis)
        if self.provider:
            yield "Provider", describe_provider(diagnosis)
        node = self.observer.node(pod)
        settings = kubelet.running_settings(self.api, node)
        image = _node_image(node, seen.image, settings, self.minor_version)
        yield "Node", f"{node.name} {_describe(image)}"
        yield "Registry", " ".join(str(each.status) for each in seen.requests[-12:]) or "not asked"

        policy = kubelet.policy_of(settings, self.minor_version)
        situation = Situation(policy, diagnosis.pull_policy, image, diagnosis.credentials)
        yield "Rule", f"{_rule(situation, seen.outcome)} (kubelet policy {policy})"
        explanation = explain_denial(diagnosis)
        if seen.outcome is PullOutcome.DENIED:
            yield "Cause", one_line(explanation.message)
            yield "Fix", explanation.fix
        elif seen.outcome is PullOutcome.ABSENT:
            yield "Fix", _FIXES[seen.outcome]
        elif not (diagnosis.would_pull or self.registry.serves(seen.image, anonymously=True)):
            cause = one_line(explanation.message)
            yield "Warning", f"It would fail on a node without the image. {cause}"
            yield "Fix", explanation.fix


def _rule(situation: Situation, outcome: PullOutcome) -> str:
    rule = deciding_rule(situation)
    if outcome is PullOutcome.PULLED and rule.uses_cache:  # the pull itself has changed the record
        return "The image was absent, or not recorded for this pod's credentials, so it was pulled."
    if rule.uses_cache is (outcome is PullOutcome.CACHED):
        return rule.says
    return f"The node or the secrets have changed since. For a new pod: {rule.says}"


def _secret_lines(diagnosis: Diagnosis) -> Iterator[Line]:
    account = f'ServiceAccount "{diagnosis.pod.account}"'
    origin = account if diagnosis.pod.from_account else "the pod's spec"
    for secret in diagnosis.secrets:
        yield "Secret", f'"{secret.name}", from {origin}, {describe_secret(secret)}'
    if not diagnosis.secrets:
        yield "Secret", f"none from the pod's spec, and none from {account}"


def _node_image(node: Node, name: str, settings: Object, minor_version: int) -> CachedImage:
    reference = Reference.parse(name)
    allowlist = settings.get(kubelet.ALLOWLIST, [])
    allowlisted = is_allowlisted(reference.repository, allowlist, minor_version)
    if (image_id := node.image_id(name)) is None:
        return CachedImage(allowlisted=allowlisted)
    stored = next((each for each in node.pull_records() if each["imageRef"] == image_id), None)
    record = None
    for repository, who in ((stored or {}).get("credentialMapping") or {}).items():
        if Reference.parse(repository).repository == reference.repository:
            hashes = {
                recorded_identity(s): s["credentialHash"]
                for s in who.get("kubernetesSecrets") or []
            }
            accounts = frozenset(map(recorded_identity, who.get("kubernetesServiceAccounts") or []))
            record = PullRecord(who.get("nodePodsAccessible", False), hashes, accounts)
    return CachedImage(True, stored is not None, record, allowlisted)


def _describe(image: CachedImage) -> str:
    if not image.present:
        return "does not have the image"
    if image.record is None:
        pulled = "pulled under another name" if image.kubelet_pulled else "with no pull record"
        return f"has the image, {pulled}"
    if image.record.open:
        return "has the image, recorded as open to every pod"
    names = sorted({identity.rpartition("/")[0] for identity in image.record.hashes})
    names += sorted({f"ServiceAccount {each.rpartition('/')[0]}" for each in image.record.accounts})
    return f"has the image, recorded for {', '.join(names)}"
