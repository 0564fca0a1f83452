"""What each expectation asks of one pod. Each raises NotYet, raises Never, or returns."""

from typing import Any

from kindpull._analysis.denial import Cause, describe_credentials, explain_denial
from kindpull._analysis.diagnosis import Diagnosis
from kindpull._analysis.pull_outcome import PullOutcome
from kindpull._host.errors import InfrastructureError
from kindpull._host.waiting import NotYet
from kindpull._kube.api import Object
from kindpull._kube.watch import Event
from kindpull._objects.pods import container_specs
from kindpull._objects.trees import KeyPath, dig, format_key, mappings, text
from kindpull._pulls.live_diagnosis import diagnose_live
from kindpull._pulls.observe import (
    VOLUME,
    Observation,
    container_names,
    container_status,
    pulls,
)
from kindpull._pulls.workspace import Workspace
from kindpull._report.cleaning import one_line
from kindpull._testing.matching import matches


class Never(Exception):
    """The pod is in a state from which waiting cannot lead to the one expected."""

    def __init__(self, seen: str, cause: str = "") -> None:
        super().__init__(seen)
        self.cause = cause


def ready(space: Workspace, pod: Object, cached: bool | None) -> None:
    observations = []
    for each in pulls(pod):
        seen = _observe(space, pod, each["name"])
        _require_usable(space, pod, seen)
        if not seen.container.startswith(VOLUME):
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


def has_images(space: Workspace, pod: Object) -> None:
    for each in pulls(pod):
        _require_usable(space, pod, _observe(space, pod, each["name"]))


def denied(space: Workspace, pod: Object, cached: bool | None, container: str | None) -> None:
    names = [each["name"] for each in pulls(pod)]
    if container is not None:
        names = [container] if container in names else container_names(pod, container)
    for name in names:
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


def has_spec(pod: Object, fields: dict[str, Any], *, exact: bool) -> None:
    for name, wanted in fields.items():
        if not matches(found := pod["spec"].get(name), wanted, exact=exact):
            raise NotYet(f"{pod['metadata']['name']} has {name}: {found!r}")


def has_field(item: Object, path: KeyPath, wanted: Any) -> None:
    """An absent field matches nothing, since its name may be misspelt."""
    if (found := dig(item, *path)) is None:
        raise NotYet(f"it has no {format_key(path)}")
    if not matches(found, wanted, exact=False):
        raise NotYet(f"it has {format_key(path)}: {found!r}")


def has_condition(item: Object, kind: str, status: str, reason: str | None) -> None:
    if not (found := _condition(item, kind)):
        others = [text(each, "type") for each in mappings(item, "status", "conditions")]
        raise NotYet(f"its conditions are {', '.join(others) or 'none'}")
    generation = item["metadata"].get("generation", 0)
    seen = found.get("observedGeneration", dig(item, "status", "observedGeneration"))
    if isinstance(seen, int) and seen < generation:
        raise NotYet(f"its {kind} is about generation {seen}, and it is at {generation}")
    if str(found.get("status")).lower() != status.lower() or reason not in (
        None,
        found.get("reason"),
    ):
        why = ": ".join(filter(None, (text(found, "reason"), text(found, "message"))))
        raise NotYet(f"its {kind} is {found.get('status')}" + (why and f" ({why})"))


def matching_events(space: Workspace, pod: Object, reason: str, containing: str) -> list[Event]:
    events = space.cluster.watch.events(pod["metadata"]["uid"])
    return [event for event in events if event.reason == reason and containing in event.message]


def is_ready(pod: Object) -> bool:
    return _condition(pod, "Ready").get("status") == "True" or pod["status"]["phase"] == "Succeeded"


def restarts(pod: Object) -> int:
    return sum(
        container_status(pod, c["name"]).get("restartCount", 0)
        for c in container_specs(pod["spec"])
    )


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
    cluster = space.cluster
    return diagnose_live(cluster.api, cluster.registry, cluster.provider, pod, seen.container)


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
    return describe_credentials(_diagnose(space, pod, seen)) if seen.outcome.usable else ""


def _policy(space: Workspace) -> str:
    return f"(running {space.cluster.running_policy()})"


def _said(seen: Observation, did: str) -> str:
    return f"{seen.pod}/{seen.container} {did}" + (f": {seen.detail}" if seen.detail else "")


def _condition(item: Object, kind: str) -> Object:
    return next((c for c in mappings(item, "status", "conditions") if c.get("type") == kind), {})
