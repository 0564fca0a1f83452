"""Follows a workload that was really started: whether it runs, and if not, why."""

import contextlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from kindpull._analysis.failure_text import reason_in, telling_lines
from kindpull._analysis.outcomes import Failure, RealRun
from kindpull._executors.kind.evidence import CheckEvidence
from kindpull._host.waiting import NotYet, WaitTimeout
from kindpull._kube.api import Api, Object, Refused
from kindpull._kube.logs import pod_log
from kindpull._kube.rollout import Rollout, rollout
from kindpull._kube.watch import Watch
from kindpull._objects.pods import PodTemplate, container_specs
from kindpull._objects.trees import dig, mapping, text
from kindpull._pulls.observe import container_statuses

CANNOT_PULL = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull")
_CANNOT_START = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")
_LOG_IS_GONE = "unable to retrieve container logs"
_RESTARTS_ALLOWED = 2
"""Many a program exits until its certificate or its definitions are there."""
_PULLS_ALLOWED = 2
"""An operator's pod may ask for its image before that has been seen, and served."""


@dataclass(frozen=True)
class Symptom:
    failure: Failure
    detail: str = ""


@dataclass(frozen=True)
class RunningWorkload:
    api: Api
    watch: Watch
    evidence: CheckEvidence
    is_own: Callable[[str], bool]
    template: PodTemplate
    stored: Object
    """What was created for it."""

    def await_start(self, timeout: float, *, finished: bool = False) -> Symptom | None:
        def attempt() -> Symptom | None:
            pods = self._pods()
            if symptom := self._symptom(pods):
                return symptom
            if not pods:
                return self._refusal()
            for pod in (each for each in pods if not _has_got_there(each, finished=finished)):
                events = self.watch.events(pod["metadata"]["uid"])
                warnings = [event.message for event in events if event.warning]
                raise NotYet(warnings[-1] if warnings else f"its pod is {_phase(pod)}")
            return None

        try:
            return self.watch.wait(str(self.template.owner.ref), attempt, timeout=timeout)
        except WaitTimeout as error:
            failure = Failure.TOO_SLOW_TO_FINISH if finished else Failure.TOO_SLOW_TO_START
            crashes = (_crash(s) for pod in self._pods_if_known() for s in container_statuses(pod))
            return next(filter(None, crashes), Symptom(failure, error.last_seen))

    def is_scheduled_within(self, seconds: float) -> bool:
        def attempt() -> bool:
            current = self._rollout()
            if any(pod["spec"].get("nodeName") for pod in current.pods):
                return True
            if current.desired:
                raise NotYet
            return False

        try:
            return self.watch.wait("a node", attempt, timeout=seconds)
        except WaitTimeout:
            return False

    def symptom(self) -> Symptom | None:
        return self._symptom(self._pods_if_known())

    def is_starting(self) -> bool:
        """Or starting again."""
        pods = self._pods_if_known()
        return not (pods and all(map(_has_got_there, pods)))

    def has_finished(self) -> bool:
        """Its pods have succeeded, or its operator has deleted it."""
        if pods := self._pods_if_known():
            return all(_phase(pod) == "Succeeded" for pod in pods)
        return self.template.owner.origin.by_operator and not self.api.current(self.stored)

    def incarnation(self) -> Hashable:
        return frozenset(
            (pod["metadata"]["uid"], sum(s["restartCount"] for s in container_statuses(pod)))
            for pod in self._pods_if_known()
        )

    def recent_log(self, lines: int = 20) -> str:
        return self._log(tailLines=str(lines))

    def failed(self, symptom: Symptom) -> RealRun:
        log = self._log(tailLines="500")
        if symptom.failure is Failure.CRASHED:
            log = self._log(tailLines="500", previous="true") + log
        gathered = self.evidence.collect(self.template, self._pods_if_known()[:1])
        if gathered.files and log:
            gathered.files["operator.log"] = log
        detail, tail = reason_in(symptom.detail), "\n".join(telling_lines(log))
        return RealRun(self.template, symptom.failure, detail, tail, gathered)

    def _rollout(self) -> Rollout:
        if (live := self.api.current(self.stored)) is None:
            raise NotYet("it has been deleted")
        return rollout(self.api, self.watch, live)

    def _pods(self) -> list[Object]:
        return self._rollout().pods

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

    def _log(self, **query: str) -> str:
        logs = []
        for pod in self._pods_if_known()[:1]:
            for status in container_statuses(pod):
                with contextlib.suppress(Refused):  # it never started
                    logs.append(pod_log(self.api, pod, status["name"], **query))
        return "".join(each for each in logs if not each.startswith(_LOG_IS_GONE))

    def _symptom(self, pods: list[Object]) -> Symptom | None:
        """One that it will not get over. A stand-in beside it does not count."""
        for pod in pods:
            own = {c["name"] for c in container_specs(pod["spec"]) if self.is_own(c["image"])}
            for status in container_statuses(pod):
                waiting = mapping(status, "state", "waiting")
                if waiting.get("reason") in CANNOT_PULL and self._has_tried_enough(pod, status):
                    return Symptom(Failure.CANNOT_PULL)
                if status["name"] not in own:
                    continue
                if waiting.get("reason") in _CANNOT_START:
                    return Symptom(Failure.CANNOT_START, text(waiting, "message"))
                is_final = _phase(pod) == "Failed" or status["restartCount"] >= _RESTARTS_ALLOWED
                if (crash := _crash(status)) and (is_final or crash.failure is not Failure.CRASHED):
                    return crash
        return None

    def _has_tried_enough(self, pod: Object, status: Object) -> bool:
        events = self.watch.events(pod["metadata"]["uid"])
        pulls = (e.count for e in events if (e.reason, e.container) == ("Pulling", status["name"]))
        return not self.template.owner.origin.by_operator or sum(pulls) > _PULLS_ALLOWED


def _phase(pod: Object) -> str:
    return text(pod, "status", "phase")


def _has_got_there(pod: Object, *, finished: bool = False) -> bool:
    if finished or _phase(pod) != "Running":
        return _phase(pod) == "Succeeded"
    return any("running" in each["state"] for each in pod["status"]["containerStatuses"])


def _crash(status: Object) -> Symptom | None:
    if "running" in status["state"]:
        return None
    ended = dig(status, "state", "terminated") or dig(status, "lastState", "terminated") or {}
    if ended.get("reason") == "StartError":
        return Symptom(Failure.CANNOT_START, text(ended, "message"))
    if ended.get("reason") == "OOMKilled":
        return Symptom(Failure.CRASHED, f"{status['name']} ran out of memory")
    if ended.get("exitCode") or (ended and status["restartCount"] and "waiting" in status["state"]):
        return Symptom(Failure.CRASHED, f"{status['name']} exited with {ended['exitCode']}")
    return None
