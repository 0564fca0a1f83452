"""What became of one container's image, from its status, its events and the registry's log."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from kindpull._analysis.pull_outcome import PullOutcome
from kindpull._cluster.node import Node
from kindpull._host.errors import UsageError
from kindpull._host.waiting import NotYet
from kindpull._kube.api import Object
from kindpull._kube.watch import Event, Watch
from kindpull._objects.pods import container_specs
from kindpull._registry.access_log import Request
from kindpull._registry.registry import Registry

VOLUME = "volumes/"

_PULL_FAILED = ("ErrImagePull", "ImagePullBackOff")
_VOLUME_FAILED = {
    "Failed": "ErrImagePull",
    "ErrImageNeverPull": "ErrImageNeverPull",
    "InspectFailed": "InvalidImageName",
}
"""An event's reason, and what a container's status would say in its place."""
_NO_PULL_POSSIBLE = ("InvalidImageName", "RegistryUnavailable", "SignatureValidationFailed")
_PAST_THE_PULL = (
    "CrashLoopBackOff",
    "CreateContainerConfigError",
    "CreateContainerError",
    "RunContainerError",
)
_NEVER_STARTED = 'Error: configmaps "kindpull-absent" not found'
"""The kubelet's event for manifests/pull-only.yaml."""
REFUSAL = re.compile(r"401 Unauthorized|403 Forbidden|pull access denied|authorization failed")
_UNPARSABLE = re.compile(r"json: cannot unmarshal|unable to parse auth field|illegal base64 data")
"""For a secret that it cannot parse, the kubelet gives Go's error in place of a reason."""
UNRESOLVED = re.compile(r"failed to resolve.*: not found")
_EVENT_SECONDS = 10
"""The kubelet drops a busy pod's events. After this long the registry's log must do alone."""


@dataclass(frozen=True)
class Observation:
    pod: str
    container: str
    image: str
    outcome: PullOutcome
    detail: str = ""
    """The kubelet's own words."""
    requests: tuple[Request, ...] = field(default=(), repr=False)

    @property
    def asked_registry(self) -> bool:
        return bool(self.requests)


def image_volumes(pod: Object) -> list[Object]:
    """Each in the shape of a container, under a name that no container can have."""
    return [
        {
            "name": VOLUME + each["name"],
            "image": each["image"]["reference"],
            "imagePullPolicy": each["image"]["pullPolicy"],
        }
        for each in pod["spec"].get("volumes", [])
        if "image" in each
    ]


def pulls(pod: Object) -> list[Object]:
    """In the kubelet's order."""
    return [*image_volumes(pod), *container_specs(pod["spec"])]


def container_names(pod: Object, only: str | None) -> list[str]:
    names = [each["name"] for each in container_specs(pod["spec"])]
    if only is not None and only not in names:
        raise UsageError(f"The pod has no container {only!r}, only {', '.join(names)}.")
    return [only] if only else names


def container_statuses(pod: Object) -> list[Object]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]


def container_status(pod: Object, name: str) -> Object:
    return next((each for each in container_statuses(pod) if each["name"] == name), {})


class Observer:
    """The log does not say which pod a request was for, so this keeps track of whose they were."""

    def __init__(
        self, watch: Watch, registry: Registry, nodes: Mapping[str, Node], timeout: float
    ) -> None:
        self._watch, self._registry, self._nodes, self._timeout = watch, registry, nodes, timeout
        self._accounted_for: set[Request] = set()
        self._observed: set[str] = set()
        self._silent_since: dict[tuple[str, str], float] = {}

    def wait(self, pod_uid: str, container: str, what: str = "") -> Observation:
        def attempt() -> Observation:
            if (pod := self._watch.pod(pod_uid)) is None:
                raise NotYet("there is no such pod")
            return self.observe(pod, container)

        what = f"the kubelet to decide on the image of {what or container}"
        return self._watch.wait(what, attempt, timeout=self._timeout)

    def observe(self, pod: Object, container: str) -> Observation:
        """Raises NotYet until the kubelet has decided, and InfrastructureError if it cannot."""
        image = next(each["image"] for each in pulls(pod) if each["name"] == container)
        state = self._state(pod, container, image)
        reason, message = (state.get("waiting", {}).get(key, "") for key in ("reason", "message"))
        seen = Observation(pod["metadata"]["name"], container, image, PullOutcome.ERROR, message)
        ran = "running" in state or state.get("terminated", {}).get("startedAt")
        if ran or reason in _PAST_THE_PULL:
            return self._usable(pod, seen)
        if reason in _PULL_FAILED:
            return self._failed(pod, seen)
        if reason == "ErrImageNeverPull":
            present = self.node(pod).has_image(image)
            return replace(seen, outcome=PullOutcome.DENIED if present else PullOutcome.ABSENT)
        if _UNPARSABLE.match(reason):
            return replace(seen, outcome=PullOutcome.DENIED)
        if reason in _NO_PULL_POSSIBLE:
            return seen
        if pod.get("status", {}).get("phase") == "Failed":
            return replace(seen, detail=pod["status"].get("message", "the pod failed"))
        raise NotYet(self._why_waiting(pod, container, reason))

    def node(self, pod: Object) -> Node:
        name = pod["spec"]["nodeName"]
        return self._nodes.get(name) or Node(name)

    def _state(self, pod: Object, name: str, image: str) -> Object:
        """A volume has no status, so its events stand in. Its failure shows in its containers'."""
        if self._has_stopped_after_its_pull(pod, name, image):
            return {"waiting": {"reason": "CreateContainerConfigError"}}
        if not name.startswith(VOLUME):
            state: Object = container_status(pod, name).get("state", {})
            said = state.get("waiting", {}).get("message", "")
            others = {each["image"] for each in image_volumes(pod)} - {image}
            is_a_volumes = any(each in said for each in others) and image not in said
            return {} if is_a_volumes else state
        events = self._events(pod, name, image)
        if any(event.reason == "Pulled" for event in events):
            return {"running": {}}
        failed = [event for event in events if event.reason in _VOLUME_FAILED]
        if not failed:
            return {}
        return {
            "waiting": {"reason": _VOLUME_FAILED[failed[-1].reason], "message": failed[-1].message}
        }

    def _has_stopped_after_its_pull(self, pod: Object, name: str, image: str) -> bool:
        """Of a pull-only container. Its status says so only at the kubelet's next relist, up to a
        second later. `Pulled` would be too soon: it is sent before the pull is recorded."""
        return any(event.message == _NEVER_STARTED for event in self._events(pod, name, image))

    def _usable(self, pod: Object, seen: Observation) -> Observation:
        said = [
            event.message
            for event in self._events(pod, seen.container, seen.image)
            if event.reason == "Pulled"
        ]
        if not said:
            self._allow_time_for_event(pod, seen)
        pulled = next((message for message in said if "Successfully pulled" in message), None)
        requests = self._requests(pod, seen.image)
        served = any(request.status == 200 for request in requests)
        if pulled and not served:
            return replace(seen, detail=f"{pulled}, but the local registry did not serve it")
        if pulled or (served and not said):
            self._accounted_for.update(requests)
            self._observed.add(pod["metadata"]["uid"])
            return replace(seen, outcome=PullOutcome.PULLED, detail=pulled or "", requests=requests)
        unexplained = tuple(each for each in requests if each not in self._accounted_for)
        if unexplained and self._others_could_have_asked(pod, seen, unexplained):
            unexplained = ()
        return replace(
            seen, outcome=PullOutcome.CACHED, detail="".join(said[:1]), requests=unexplained
        )

    def _failed(self, pod: Object, seen: Observation) -> Observation:
        requests = self._requests(pod, seen.image)
        if seen.detail.startswith("Back-off") and "ErrImagePull" not in seen.detail:
            said = [
                e.message
                for e in self._events(pod, seen.container, seen.image)
                if "Failed to pull" in e.message
            ]
            if not said:
                self._allow_time_for_event(pod, seen)
            seen = replace(seen, detail=said[-1] if said else seen.detail)
        seen = replace(seen, requests=requests)
        statuses = {request.status for request in requests}
        if not self._registry.serves(seen.image):
            return replace(seen, detail=f"The registry has no such image. {seen.detail}")
        # A 404 is the public registry passing a foreign name on to the private one.
        if not statuses & {401, 403} or not statuses <= {200, 401, 403, 404}:
            return seen
        if 404 in statuses and UNRESOLVED.search(seen.detail):
            # containerd 2 reports that 404 in preference to its own lack of credentials.
            seen = replace(seen, detail=f"the registry answered 401 Unauthorized ({seen.detail})")
        if not REFUSAL.search(seen.detail):
            return seen
        self._accounted_for.update(requests)
        return replace(seen, outcome=PullOutcome.DENIED)

    def _requests(self, pod: Object, image: str) -> tuple[Request, ...]:
        """This node's requests for the image, from the second in which the pod was created."""
        born = datetime.fromisoformat(pod["metadata"]["creationTimestamp"])
        client = self.node(pod).address
        return tuple(
            r for r in self._registry.requests(image) if r.time >= born and r.client == client
        )

    def _others_could_have_asked(
        self, pod: Object, seen: Observation, requests: tuple[Request, ...]
    ) -> bool:
        """A container that starts was never refused, so refusals alone are another's retries."""
        if all(request.status != 200 for request in requests):
            return True
        return any(
            event.reason == "Pulling" and f'"{seen.image}"' in event.message
            for other in self._watch.pods()
            if other["metadata"]["uid"] not in self._observed
            or other["metadata"] == pod["metadata"]
            for event in self._watch.events(other["metadata"]["uid"])
        )

    def _events(self, pod: Object, name: str, image: str) -> list[Event]:
        events = self._watch.events(pod["metadata"]["uid"])
        if name.startswith(VOLUME):
            return [each for each in events if not each.container and f'"{image}"' in each.message]
        return [each for each in events if each.container == name]

    def _allow_time_for_event(self, pod: Object, seen: Observation) -> None:
        key = pod["metadata"]["uid"], seen.container
        if time.monotonic() - self._silent_since.setdefault(key, time.monotonic()) < _EVENT_SECONDS:
            raise NotYet(f"the kubelet has sent no event about the image of {seen.container}")

    def _why_waiting(self, pod: Object, container: str, reason: str) -> str:
        warnings = [event for event in self._watch.events(pod["metadata"]["uid"]) if event.warning]
        state = f"{pod['metadata']['name']}/{container} is {reason or 'Pending'}"
        return f"{state} ({warnings[-1]})" if warnings else state
