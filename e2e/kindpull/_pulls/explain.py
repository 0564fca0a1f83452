"""Says why a pod could or could not use each of its images."""

from collections.abc import Iterator

from kindpull._cluster import kubelet
from kindpull._cluster.cluster import Cluster
from kindpull._cluster.node import Node
from kindpull._host.waiting import NotYet
from kindpull._kube.api import Object
from kindpull._pulls import model
from kindpull._pulls.diagnosis import Diagnosis, diagnose, secret_identity
from kindpull._pulls.observe import Observation, Observer, containers
from kindpull._pulls.outcome import Outcome
from kindpull._registry.reference import Reference

Line = tuple[str, str]
"""A label and its text."""

_FIXES = {
    Outcome.ABSENT: "Load the image onto the node, or use another pull policy than Never.",
    Outcome.ERROR: "This is not about credentials. Push the image, or correct its name.",
}


def explain(cluster: Cluster, pod: Object) -> Iterator[tuple[Object, str, list[Line]]]:
    """For each container: its spec, what became of its image, and the lines that say why."""
    observer = Observer(cluster)
    cluster.registry.replay_logs()
    for container in containers(pod):
        try:
            seen = observer.observe(pod, container["name"])
        except NotYet as waiting:
            yield container, "undecided", [("State", f"{waiting}.")]
        else:
            yield (
                container,
                seen.outcome,
                list(_lines(cluster, observer.node(pod), pod, container, seen)),
            )


def _lines(
    cluster: Cluster, node: Node, pod: Object, container: Object, seen: Observation
) -> Iterator[Line]:
    if seen.detail:
        yield "Kubelet", seen.detail
    if seen.outcome is Outcome.ERROR:
        yield "Fix", _FIXES[seen.outcome]
        return
    diagnosis = diagnose(cluster, pod, seen.image)
    yield from _secret_lines(diagnosis)
    settings = kubelet.running_settings(cluster.api, node)
    image = _node_image(node, seen.image, settings, cluster.minor_version)
    yield "Node", f"{node.name} {_describe(image)}"
    yield "Registry", " ".join(str(each.status) for each in seen.requests[-12:]) or "not asked"

    policy = kubelet.policy_of(settings, cluster.minor_version)
    keys = [key for secret in diagnosis.secrets for key in secret.keys]
    situation = model.Situation(policy, container["imagePullPolicy"], image, keys)
    yield "Rule", f"{_rule(situation, seen.outcome)} (kubelet policy {policy})"
    if seen.outcome is Outcome.DENIED and situation.pull_policy == "Never":
        yield "Fix", "Use IfNotPresent with a valid secret: under Never a pod cannot prove access."
    elif seen.outcome is Outcome.DENIED:
        yield "Cause", diagnosis.cause
        yield "Fix", diagnosis.fix
    elif seen.outcome is Outcome.ABSENT:
        yield "Fix", _FIXES[seen.outcome]
    elif not (diagnosis.would_pull or cluster.registry.serves(seen.image, anonymously=True)):
        yield "Warning", f"It would fail on a node without the image. {diagnosis.cause}"
        yield "Fix", diagnosis.fix


def _rule(situation: model.Situation, outcome: Outcome) -> str:
    rule = model.deciding_rule(situation)
    if outcome is Outcome.PULLED and rule.uses_cache:  # the pull itself has changed the record
        return "The image was absent, or not recorded for this pod's credentials, so it was pulled."
    if rule.uses_cache is (outcome is Outcome.CACHED):
        return rule.says
    return f"The node or the secrets have changed since. For a new pod: {rule.says}"


def _secret_lines(diagnosis: Diagnosis) -> Iterator[Line]:
    account = f'ServiceAccount "{diagnosis.account}"'
    origin = account if diagnosis.from_account else "the pod's spec"
    for secret in diagnosis.secrets:
        yield "Secret", f'"{secret.name}", from {origin}, {secret.standing}'
    if not diagnosis.secrets:
        yield "Secret", f"none from the pod's spec, and none from {account}"


def _node_image(node: Node, name: str, settings: Object, minor_version: int) -> model.NodeImage:
    reference = Reference.parse(name)
    allowlist = settings.get(kubelet.ALLOWLIST, [])
    allowlisted = model.is_allowlisted(reference.repository, allowlist, minor_version)
    if (image_id := node.image_id(name)) is None:
        return model.NodeImage(allowlisted=allowlisted)
    stored = next((each for each in node.pull_records() if each["imageRef"] == image_id), None)
    record = None
    for repository, who in ((stored or {}).get("credentialMapping") or {}).items():
        if Reference.parse(repository).repository == reference.repository:
            hashes = {
                secret_identity(s): s["credentialHash"] for s in who.get("kubernetesSecrets") or []
            }
            record = model.Record(who.get("nodePodsAccessible", False), hashes)
    return model.NodeImage(True, stored is not None, record, allowlisted)


def _describe(image: model.NodeImage) -> str:
    if not image.present:
        return "does not have the image"
    if image.record is None:
        pulled = "pulled under another name" if image.kubelet_pulled else "with no pull record"
        return f"has the image, {pulled}"
    if image.record.open:
        return "has the image, recorded as open to every pod"
    names = sorted({identity.rpartition("/")[0] for identity in image.record.hashes})
    return f"has the image, recorded for {', '.join(names)}"
