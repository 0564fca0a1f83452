"""Follows a workload that was really started: whether it runs, and if not, why."""

from dataclasses import dataclass

from kindpull._analysis.outcomes import Failure, RealRun
from kindpull._host.waiting import NotYet, WaitTimeout
from kindpull._kube.api import Api, Object, Refused
from kindpull._kube.rollout import rollout
from kindpull._kube.watch import Watch
from kindpull._objects.pods import PodTemplate
from kindpull._objects.trees import dig, text
from kindpull._pulls.evidence import EvidenceCollector
from kindpull._pulls.observe import container_statuses

_CANNOT_PULL = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull")
_CANNOT_START = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")
_LOG_LINES = 20


@dataclass(frozen=True)
class Symptom:
    failure: Failure
    detail: str = ""


@dataclass(frozen=True)
class RunningWorkload:
    api: Api
    watch: Watch
    evidence: EvidenceCollector
    template: PodTemplate
    stored: Object
    """What was created for it."""

    def await_start(
        self, timeout: float, *, ready: bool = False, finished: bool = False
    ) -> Symptom | None:
        def attempt() -> Symptom | None:
            pods = self._pods()
            if symptom := _symptom(pods):
                return symptom
            if not pods:
                return self._refusal()
            if not all(_has_got_there(pod, ready=ready, finished=finished) for pod in pods):
                events = self.watch.events(pods[0]["metadata"]["uid"])
                warnings = [str(event) for event in events if event.warning]
                raise NotYet(warnings[-1] if warnings else f"its pod is {_phase(pods[0])}")
            return None

        try:
            return self.watch.wait(str(self.template.owner.ref), attempt, timeout=timeout)
        except WaitTimeout as error:
            failure = Failure.TOO_SLOW_TO_FINISH if finished else Failure.TOO_SLOW_TO_START
            return Symptom(failure, f"after {timeout:g} s, {error.last_seen}")

    def symptom(self) -> Symptom | None:
        return _symptom(self._pods_if_known())

    def has_finished(self) -> bool:
        pods = self._pods_if_known()
        return bool(pods) and all(_phase(pod) == "Succeeded" for pod in pods)

    def failed(self, symptom: Symptom) -> RealRun:
        pods = self._pods_if_known()[:1]
        log = "".join(self._log(pod, status) for pod in pods for status in container_statuses(pod))
        gathered = self.evidence.collect(pods)
        if gathered.files and log:
            gathered.files["operator.log"] = log
        tail = "\n".join(log.splitlines()[-_LOG_LINES:])
        return RealRun(self.template, symptom.failure, symptom.detail, tail, gathered)

    def _pods(self) -> list[Object]:
        if (live := self.api.current(self.stored)) is None:
            raise NotYet("it has been deleted")
        return rollout(self.api, self.watch, live).pods

    def _pods_if_known(self) -> list[Object]:
        try:
            return self._pods()
        except NotYet:
            return []

    def _refusal(self) -> Symptom:
        """A controller whose pod is refused says so only in an event."""
        events = self.api.request(
            "GET",
            f"/api/v1/namespaces/{self.template.namespace}/events",
            query={"fieldSelector": "reason=FailedCreate"},
        ).body["items"]
        for event in events:
            is_its_own = event["involvedObject"]["name"].startswith(self.stored["metadata"]["name"])
            is_new = (
                event["metadata"]["creationTimestamp"]
                >= self.stored["metadata"]["creationTimestamp"]
            )
            if is_its_own and is_new and event.get("count", 1) > 3:
                return Symptom(Failure.CANNOT_START, event["message"])
        raise NotYet("it has no pod")

    def _log(self, pod: Object, status: Object) -> str:
        metadata = pod["metadata"]
        path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}/log"
        query = {"container": status["name"], "tailLines": "500", "limitBytes": "200000"}
        has_restarted = status.get("restartCount") and "running" in status.get("state", {})
        try:
            return self.api.text(path, query | {"previous": str(bool(has_restarted))})
        except Refused:  # it never started
            return ""


def _phase(pod: Object) -> str:
    return text(pod, "status", "phase")


def _has_got_there(pod: Object, *, ready: bool, finished: bool) -> bool:
    if finished or _phase(pod) != "Running":
        return _phase(pod) == "Succeeded"
    return not ready or all(each.get("ready") for each in container_statuses(pod))


def _symptom(pods: list[Object]) -> Symptom | None:
    for status in (each for pod in pods for each in container_statuses(pod)):
        waiting = text(status, "state", "waiting", "reason")
        ended = dig(status, "state", "terminated") or dig(status, "lastState", "terminated") or {}
        if waiting in _CANNOT_PULL:
            return Symptom(Failure.CANNOT_PULL)
        if waiting in _CANNOT_START:
            return Symptom(Failure.CANNOT_START, text(status, "state", "waiting", "message"))
        if ended.get("reason") == "StartError":
            return Symptom(Failure.CANNOT_START, text(ended, "message"))
        if ended.get("exitCode") or status.get("restartCount"):
            code = ended.get("exitCode", "an error")
            return Symptom(Failure.CRASHED, f"{status['name']} exited with {code}")
    return None
