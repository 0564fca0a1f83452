"""Follows a workload that was really started: whether it runs, and if not, why."""

from dataclasses import dataclass

from kindpull._check.resources import Resource
from kindpull._check.trees import dig, text
from kindpull._check.trial.record import Trouble
from kindpull._cluster.cluster import Cluster
from kindpull._host.waiting import NotYet, WaitTimeout
from kindpull._kube.api import Object, Refused
from kindpull._kube.rollout import rollout
from kindpull._pulls import evidence
from kindpull._pulls.observe import container_statuses

_CANNOT_PULL = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull")
_CANNOT_START = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")
_LOG_LINES = 20


@dataclass(frozen=True)
class Running:
    cluster: Cluster
    workload: Resource
    stored: Object
    """What was created for it."""

    def await_start(
        self, timeout: float, *, ready: bool = False, finished: bool = False
    ) -> Trouble | None:
        def attempt() -> str:
            pods = self._pods()
            if failure := _failure(pods):
                return failure
            if not pods:
                return self._refusal()
            if not all(_has_got_there(pod, ready=ready, finished=finished) for pod in pods):
                events = self.cluster.watch.events(pods[0]["metadata"]["uid"])
                warnings = [str(event) for event in events if event.warning]
                raise NotYet(warnings[-1] if warnings else f"its pod is {_phase(pods[0])}")
            return ""

        try:
            failure = self.cluster.watch.wait(str(self.workload.ref), attempt, timeout=timeout)
        except WaitTimeout as error:
            goal = "finish" if finished else "start"
            failure = f"did not {goal} in {timeout:g} s ({error.last_seen})"
        return self.trouble(failure) if failure else None

    def failure(self) -> str:
        return _failure(self._pods_if_known())

    def has_finished(self) -> bool:
        pods = self._pods_if_known()
        return bool(pods) and all(_phase(pod) == "Succeeded" for pod in pods)

    def trouble(self, what: str) -> Trouble:
        pods = self._pods_if_known()[:1]
        log = "".join(self._log(pod, status) for pod in pods for status in container_statuses(pod))
        gathered = evidence.collect(self.cluster, pods)
        if gathered.files and log:
            gathered.files["operator.log"] = log
        return Trouble(what, "\n".join(log.splitlines()[-_LOG_LINES:]), gathered)

    def _pods(self) -> list[Object]:
        if (live := self.cluster.api.current(self.stored)) is None:
            raise NotYet("it has been deleted")
        return rollout(self.cluster.api, self.cluster.watch, live).pods

    def _pods_if_known(self) -> list[Object]:
        try:
            return self._pods()
        except NotYet:
            return []

    def _refusal(self) -> str:
        """A controller whose pod is refused says so only in an event."""
        events = self.cluster.api.request(
            "GET",
            f"/api/v1/namespaces/{self.workload.namespace}/events",
            query={"fieldSelector": "reason=FailedCreate"},
        ).body["items"]
        for event in events:
            is_its_own = event["involvedObject"]["name"].startswith(self.stored["metadata"]["name"])
            is_new = (
                event["metadata"]["creationTimestamp"]
                >= self.stored["metadata"]["creationTimestamp"]
            )
            if is_its_own and is_new and event.get("count", 1) > 3:
                return f"could not start ({event['message']})"
        raise NotYet("it has no pod")

    def _log(self, pod: Object, status: Object) -> str:
        metadata = pod["metadata"]
        path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}/log"
        query = {"container": status["name"], "tailLines": "500", "limitBytes": "200000"}
        has_restarted = status.get("restartCount") and "running" in status.get("state", {})
        try:
            return self.cluster.api.text(path, query | {"previous": str(bool(has_restarted))})
        except Refused:  # it never started
            return ""


def _phase(pod: Object) -> str:
    return text(pod, "status", "phase")


def _has_got_there(pod: Object, *, ready: bool, finished: bool) -> bool:
    if finished or _phase(pod) != "Running":
        return _phase(pod) == "Succeeded"
    return not ready or all(each.get("ready") for each in container_statuses(pod))


def _failure(pods: list[Object]) -> str:
    for status in (each for pod in pods for each in container_statuses(pod)):
        waiting = text(status, "state", "waiting", "reason")
        ended = dig(status, "state", "terminated") or dig(status, "lastState", "terminated") or {}
        if waiting in _CANNOT_PULL:
            return "could not pull its own image"
        if waiting in _CANNOT_START:
            return f"could not start ({text(status, 'state', 'waiting', 'message')})"
        if ended.get("reason") == "StartError":
            return f"could not start ({ended.get('message')})"
        if ended.get("exitCode") or status.get("restartCount"):
            return f"crashed: {status['name']} exited with {ended.get('exitCode', 'an error')}"
    return ""
