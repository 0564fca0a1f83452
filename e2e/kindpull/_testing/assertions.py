"""`expect(workload)`: assertions that wait, and that hold only if they hold for every pod."""

import functools
import json
import re
import time
from collections.abc import Callable
from typing import Any

from kindpull._analysis.kubelet_rules import always_warns_of_missing_secrets
from kindpull._config.assignments import parse_key
from kindpull._host.errors import UsageError, blaming
from kindpull._host.waiting import NotYet, WaitTimeout
from kindpull._kube.api import Object
from kindpull._objects.trees import walk
from kindpull._testing import conditions
from kindpull._testing.conditions import Never
from kindpull._testing.failures import describe_failure
from kindpull._testing.handles import CustomResource, Workload
from kindpull._testing.matching import require_pod_fields

__tracebackhide__ = True  # pytest then shows a failure at the test's own line

_MISSING_SECRET = "FailedToRetrieveImagePullSecret"
_STEADY_SECONDS = 1


class FaultReached(Exception):
    """Ends a scenario in a lasting workspace at its broken state, for `kindpull up --scenario`."""

    def __init__(self, workload: Workload, state: str) -> None:
        super().__init__(f"{workload} is {state}")
        self.pod: str = next((pod["metadata"]["name"] for pod in workload.pods), "POD")


def expect(workload: Workload | CustomResource, *, timeout: float | None = None) -> "Expectation":
    if not isinstance(workload, Workload | CustomResource):
        raise UsageError(
            f"expect() takes a workload or a custom resource, not {type(workload).__name__}.",
            "Get one from sandbox.pod(), sandbox.workload() or sandbox.resource().",
        )
    return Expectation(workload, timeout)


class Expectation:
    def __init__(self, subject: Workload | CustomResource, timeout: float | None) -> None:
        self._subject = subject
        self._space = subject._space
        self._cluster = subject._space.cluster
        self._timeout = self._cluster.settings.timeout if timeout is None else timeout

    @property
    def _workload(self) -> Workload:
        if isinstance(self._subject, Workload):
            return self._subject
        raise UsageError(
            f"{self._subject} has no pods of its own.",
            "Use to_have_condition() or to_have_field(), or find its sandbox.workloads(owner=...).",
        )

    def to_be_ready(self, *, cached: bool | None = None) -> None:
        """`cached=True`: the registry was not asked. `cached=False`: it served the image."""
        how = {None: "", True: " from the node's cache", False: " after a pull"}[cached]
        self._every_pod(f"to be ready{how}", lambda pod: conditions.ready(self._space, pod, cached))

    def to_stay_ready(self, seconds: float) -> None:
        """The same pods are Ready now and throughout, with no container restarted."""
        self.to_be_ready()
        before = {pod["metadata"]["uid"]: conditions.restarts(pod) for pod in self._workload.pods}
        until = time.monotonic() + seconds

        def steady(pod: Object) -> None:
            name, uid = pod["metadata"]["name"], pod["metadata"]["uid"]
            if before.get(uid) != conditions.restarts(pod) or not conditions.is_ready(pod):
                raise Never(f"{name} was replaced, restarted or no longer Ready")
            if time.monotonic() < until:
                raise NotYet(f"{name} is Ready so far")

        self._every_pod(f"to stay ready for {seconds:g} s", steady, extra=seconds)

    def to_be_denied(self, *, cached: bool | None = None, container: str | None = None) -> None:
        """Refused for its credentials. `cached` says whether the image is on the node meanwhile."""
        where = {None: "", True: " an image that is on the node", False: " an uncached image"}[
            cached
        ]
        self._every_pod(
            f"to be denied{where}",
            lambda pod: conditions.denied(self._space, pod, cached, container),
            all_replicas=False,  # a rollout stops at its first broken pod
        )
        self._fault(f"denied{where}")

    def to_be_unschedulable(self, because: str = "") -> None:
        """Pending, with `because` in the scheduler's message."""
        wanted = f"to be unschedulable ({because})" if because else "to be unschedulable"
        self._every_pod(wanted, lambda pod: conditions.unschedulable(pod, because))
        self._fault(wanted.removeprefix("to be "))

    def to_match_no_node(self) -> None:
        """A DaemonSet that no node suits, which Kubernetes itself counts as rolled out."""

        def attempt() -> None:
            if desired := self._workload._rollout().desired:
                raise NotYet(f"it should have {desired} pods")

        self._wait("to match no node", attempt)
        self._fault("left with no node to run on")

    def to_run_on_nodes(self, count: int) -> None:
        """Its pods are all Ready, on just so many nodes, and it has no other pod to come."""
        if count < 1:
            raise UsageError("No pods is never a pass.", "Use to_match_no_node().")
        since: list[float] = []

        def attempt() -> None:
            held = since.pop() if since else time.monotonic()
            current = self._workload._rollout()
            for pod in current.pods:
                conditions.ready(self._space, pod, None)
            nodes = {pod["spec"]["nodeName"] for pod in current.pods}
            if len(nodes) != count or len(current.pods) != current.desired:
                have = f"{len(current.pods)} of {current.desired} pods"
                raise NotYet(f"it has {have}, on {', '.join(sorted(nodes)) or 'no node'}")
            since.append(held)
            if time.monotonic() - held < _STEADY_SECONDS:
                raise NotYet("its controller may not have seen the latest node")

        self._wait(f"to run on {count} nodes", attempt)

    def to_have_spec(self, *, exact: bool = False, **fields: Any) -> None:
        """These pod spec fields, as admitted. Unless `exact`, a list may have other items too."""
        if not (plain := _as_json(fields)):
            raise UsageError("to_have_spec() needs a field.", "Give such as imagePullSecrets=[].")
        require_pod_fields(self._cluster.api, plain)
        has_spec = functools.partial(conditions.has_spec, fields=plain, exact=exact)
        self._every_pod(f"to have {plain}", has_spec, all_replicas=False)

    def to_have_field(self, path: str, value: Any) -> None:
        """Of the object itself, at a path such as `status.nodes[0].state`."""
        with blaming("to_have_field"):
            steps, plain = parse_key(path.removeprefix(".")), _as_json(value)
        if plain is None or any(inner and each in (None, [], {}) for inner, each in walk(plain)):
            raise UsageError(
                "to_have_field() takes no None, and nothing empty within a value.",
                "A misspelt field would match it. Put that field's name in the path.",
            )
        self._wait(
            f"to have {path}: {plain!r}",
            lambda: conditions.has_field(self._subject._current(), steps, plain),
        )

    def to_have_condition(
        self, type: str, status: bool | str = True, *, reason: str | None = None
    ) -> None:
        """One that says it is about an earlier generation of the object does not count."""
        self._wait(
            f"to have the condition {type}={status}" + (f" ({reason})" if reason else ""),
            lambda: conditions.has_condition(self._subject._current(), type, str(status), reason),
        )

    def to_log(self, text: str | re.Pattern[str], *, container: str | None = None) -> None:
        """Each pod's log holds this text, or a match of this compiled pattern."""
        pattern = text if isinstance(text, re.Pattern) else re.compile(re.escape(str(text)))
        if pattern.search(""):
            raise UsageError(f"{text!r} is in every log.")

        def has_logged(pod: Object) -> None:
            if not pattern.search(log := self._workload._log_of(pod, container)):
                last = log.strip().rpartition("\n")[2]
                raise NotYet(f"the log of {pod['metadata']['name']} ends with {last!r}")

        self._every_pod(f"to log {text!r}", has_logged)

    def to_have_event(self, reason: str, containing: str = "", *, times: int = 1) -> None:
        def has_event(pod: Object) -> None:
            found = conditions.matching_events(self._space, pod, reason, containing)
            if (count := sum(event.count for event in found)) < times:
                raise NotYet(f"{pod['metadata']['name']} has had it {count} times")

        text = f" with {containing!r}" if containing else ""
        often = f" {times} times" if times > 1 else ""
        self._every_pod(f"to have the event {reason}{text}{often}", has_event, all_replicas=False)

    def not_to_have_event(self, reason: str, containing: str = "") -> None:
        """So far. Wait first for the state by which the event would have come."""

        def lacks_event(pod: Object) -> None:
            if found := conditions.matching_events(self._space, pod, reason, containing):
                raise Never(f"{pod['metadata']['name']} has {found[0]}")

        self._every_pod(f"not to have the event {reason}", lacks_event, all_replicas=False)

    def to_miss_secret(self, name: str, *, harmless: bool) -> None:
        """It lists a secret that does not exist, and is Ready all the same, or else is denied.

        The kubelet's warning reads alike in both cases, so the pull's outcome decides.
        """

        def lists_missing_secret(pod: Object) -> None:
            if {"name": name} not in pod["spec"].get("imagePullSecrets", []):
                raise Never(f"{pod['metadata']['name']} does not list it")
            if self._cluster.api.get("v1", "Secret", name, self._workload.namespace):
                raise Never("the secret exists")

        self._every_pod(f"to miss the secret {name}", lists_missing_secret, all_replicas=False)
        if not harmless:
            self.to_have_event(_MISSING_SECRET, name)
            self.to_be_denied()
            return
        self.to_be_ready()
        if always_warns_of_missing_secrets(self._cluster.minor_version):
            self.to_have_event(_MISSING_SECRET, name, times=2)  # once on each sync of the pod
        self._fault(f"Ready, but lists the missing secret {name}")

    def _every_pod(
        self,
        wanted: str,
        condition: Callable[[Object], None],
        *,
        all_replicas: bool = True,
        extra: float = 0,
    ) -> None:
        def attempt() -> None:
            current = self._workload._rollout()
            waiting = []
            for pod in current.pods:  # go through them all, since any one may end the wait
                try:
                    condition(pod)
                except NotYet as not_yet:
                    waiting.append(not_yet)
            if waiting:
                raise waiting[0]
            if len(current.pods) < max(1, current.desired if all_replicas else 1):
                none = " (no node suits it, or it has no replicas)" * (current.desired == 0)
                raise NotYet(f"it has {len(current.pods)} of {current.desired} pods{none}")

        self._wait(wanted, attempt, extra)

    def _wait(self, wanted: str, attempt: Callable[[], None], extra: float = 0) -> None:
        what = f"{self._subject} {wanted}"
        try:
            self._cluster.watch.wait(what, attempt, timeout=self._timeout + extra)
        except Never as never:
            raise AssertionError(self._report(what, str(never), never.cause)) from None
        except WaitTimeout as timeout:
            self._cluster.check_services()
            seen = f"{timeout.last_seen}, after {self._timeout:g} s"
            raise AssertionError(self._report(what, seen, "")) from None

    def _report(self, what: str, seen: str, cause: str) -> str:
        if not isinstance(self._subject, Workload):
            return self._space.redactor.redact(f"Expected {what}\n  {'Seen:':14}{seen}")
        return describe_failure(self._space, self._workload.pods, what, seen, cause)

    def _fault(self, state: str) -> None:
        if self._space.lasting:
            raise FaultReached(self._workload, state)


def _as_json(value: Any) -> Any:
    """Images and secrets become their names."""
    return json.loads(json.dumps(value, default=str))
