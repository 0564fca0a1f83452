"""What each expectation asks of one pod. Each raises NotYet, raises Never, or returns."""

from typing import Any

from kindpull._analysis.denial import Cause, describe_secrets, explain_denial
from kindpull._analysis.diagnosis import Diagnosis
from kindpull._analysis.pull_outcome import PullOutcome
from kindpull._host.errors import InfrastructureError, UsageError
from kindpull._host.waiting import NotYet
from kindpull._kube.api import Object
from kindpull._kube.watch import Event
from kindpull._pulls.live_diagnosis import diagnose_live
from kindpull._pulls.observe import Observation, container_status, containers
from kindpull._pulls.workspace import Workspace
from kindpull._report.cleaning import one_line


class Never(Exception):
    """The pod is in a state from which waiting cannot lead to the one expected."""

    def __init__(self, seen: str, cause: str = "") -> None:
        super().__init__(seen)
        self.cause = cause


def ready(space: Workspace, pod: Object, cached: bool | None) -> None:
    observations = []
    for container in containers(pod):
        seen = _observe(space, pod, container["name"])
        _require_usable(space, pod, seen)
        _require_alive(pod, seen)
        observations.append(seen)
    if not is_ready(pod):
        raise NotYet(f"{pod['metadata']['name']} has its images but is not Ready")
    pulled = [seen for seen in observations if seen.asked_registry]
    if cached and pulled:
        cause = f"The image was absent, the pull policy is Always, or the kubelet {_policy(space)}"
        raise Never(_said(pulled[0], "asked the registry"), f"{cause} wanted proof of access.")
    if cached is False and not pulled:
        cause = f"The kubelet {_policy(space)} saw no need to verify this pod."
        raise Never(_said(observations[0], "used the node's cache"), cause)


def denied(space: Workspace, pod: Object, cached: bool | None, container: str | None) -> None:
    names = [each["name"] for each in containers(pod)]
    if container is not None and container not in names:
        raise UsageError(f"The pod has no container {container!r}, only {', '.join(names)}.")
    for name in [container] if container else names:
        seen = _observe(space, pod, name)
        if seen.outcome is PullOutcome.DENIED:
            break
    else:
        raise Never(_said(seen, _DID[seen.outcome]), _why_not_denied(space, pod, seen))
    if cached is not None and space.observer.node(pod).has_image(seen.image) is not cached:
        raise Never(_said(seen, f"was denied, but the image is {'not ' * cached}on the node"))


def unschedulable(pod: Object, because: str) -> None:
    name = pod["metadata"]["name"]
    if node := pod["spec"].get("nodeName"):
        raise Never(f"{name} was scheduled on {node}")
    said = _condition(pod, "PodScheduled").get("message", "")
    if not said or because not in said:
        raise NotYet(f"{name} is Pending: {said or 'the scheduler has not tried it yet'}")


def has_spec(pod: Object, fields: dict[str, Any]) -> None:
    for name, wanted in fields.items():
        if not _contains(found := pod["spec"].get(name), wanted):
            raise NotYet(f"{pod['metadata']['name']} has {name}: {found!r}")


def matching_events(space: Workspace, pod: Object, reason: str, containing: str) -> list[Event]:
    events = space.cluster.watch.events(pod["metadata"]["uid"])
    return [event for event in events if event.reason == reason and containing in event.message]


def is_ready(pod: Object) -> bool:
    return _condition(pod, "Ready").get("status") == "True" or pod["status"]["phase"] == "Succeeded"


def restarts(pod: Object) -> int:
    return sum(container_status(pod, c["name"]).get("restartCount", 0) for c in containers(pod))


_DID = {
    PullOutcome.CACHED: "used the node's cache",
    PullOutcome.PULLED: "pulled its image",
    PullOutcome.DENIED: "was denied its image",
    PullOutcome.ABSENT: "may not pull, and the node lacks its image",
}


def _observe(space: Workspace, pod: Object, container: str) -> Observation:
    seen = space.observer.observe(pod, container)
    if seen.outcome is PullOutcome.ERROR:
        space.cluster.check_health()
        raise InfrastructureError(
            _said(seen, "has no image, for a reason other than credentials"),
            "That is no verdict. Was the image made or pushed through the sandbox?",
        )
    return seen


def _require_usable(space: Workspace, pod: Object, seen: Observation) -> None:
    if seen.outcome.usable:
        return
    said = _said(seen, _DID[seen.outcome])
    if seen.outcome is PullOutcome.ABSENT:
        raise Never(said, "Its pull policy is Never, so it cannot fetch the image.")
    explanation = explain_denial(_diagnose(space, pod, seen))
    if explanation.cause is Cause.MENDED_SINCE:  # the kubelet will try again
        raise NotYet(said)
    raise Never(said, one_line(f"{explanation.message} {explanation.fix}"))


def _diagnose(space: Workspace, pod: Object, seen: Observation) -> Diagnosis:
    return diagnose_live(space.cluster.api, space.cluster.registry, pod, seen.container)


def _require_alive(pod: Object, seen: Observation) -> None:
    status = container_status(pod, seen.container)
    waiting = status["state"].get("waiting", {})
    state = f"{seen.pod}/{seen.container} is {waiting.get('reason')}: {waiting.get('message')}"
    if pod["status"]["phase"] == "Failed" or waiting.get("reason") == "CrashLoopBackOff":
        ended = status["state"].get("terminated") or status["lastState"].get("terminated", {})
        said = f"{seen.pod}/{seen.container} exited with {ended.get('exitCode')}"
        raise Never(said, "It has its image, so the fault is the program's. See its log.")
    if waiting:
        raise NotYet(state)


def _why_not_denied(space: Workspace, pod: Object, seen: Observation) -> str:
    if seen.outcome is PullOutcome.CACHED:
        return f"The kubelet {_policy(space)} saw no need to verify this pod."
    if space.cluster.registry.serves(seen.image, anonymously=True):
        return "The image is public."
    return describe_secrets(_diagnose(space, pod, seen)) if seen.outcome.usable else ""


def _policy(space: Workspace) -> str:
    return f"(running {space.cluster.running_policy()})"


def _said(seen: Observation, did: str) -> str:
    return f"{seen.pod}/{seen.container} {did}" + (f": {seen.detail}" if seen.detail else "")


def _condition(pod: Object, kind: str) -> Object:
    return next((each for each in pod["status"].get("conditions", []) if each["type"] == kind), {})


def _contains(found: Any, wanted: Any) -> bool:
    """Mappings match on the keys given, lists item by item, and an empty value matches none."""
    if wanted is None or wanted in ([], {}):
        return not found
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(
            _contains(found.get(k), v) for k, v in wanted.items()
        )
    if isinstance(wanted, list):
        same_length = isinstance(found, list) and len(found) == len(wanted)
        return same_length and all(map(_contains, found, wanted))
    return bool(found == wanted)
