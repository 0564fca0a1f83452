"""Every pod and every pod's events, kept current by two watches in place of many polls."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from kindpull._host.errors import InfrastructureError
from kindpull._host.waiting import NotYet, wait_for
from kindpull._kube.api import Api, Object

T = TypeVar("T")

_WATCH_SECONDS = 240
_HEALTH_SECONDS = 1
_BURST_SECONDS = 0.04
"""Changes come in bursts, and an attempt may cost requests, so one attempt serves a whole burst."""


@dataclass(frozen=True)
class Event:
    """A Kubernetes event about a pod. `container` is empty when it concerns the whole pod."""

    reason: str
    message: str
    warning: bool
    count: int
    container: str
    time: datetime

    def __str__(self) -> str:
        repeats = f" (x{self.count})" if self.count > 1 else ""
        return f"{self.reason}{repeats}: {self.message}"


def _event(raw: Object) -> Event:
    when = raw.get("lastTimestamp") or raw.get("eventTime") or raw["metadata"]["creationTimestamp"]
    return Event(
        reason=raw.get("reason", ""),
        message=raw.get("message", ""),
        warning=raw.get("type") == "Warning",
        count=raw.get("count") or raw.get("series", {}).get("count", 1),
        container=raw["involvedObject"].get("fieldPath", "").partition("{")[2].rstrip("}"),
        time=datetime.fromisoformat(when),
    )


class Watch:
    def __init__(self, api: Api, check_health: Callable[[float], None]) -> None:
        """A wait calls `check_health` every second with its age, so a dead cluster ends it."""
        self._api = api
        self._check_health = check_health
        self._pods: dict[str, Object] = {}
        self._events: defaultdict[str, dict[str, Event]] = defaultdict(dict)
        self._changed = threading.Condition()
        self._changes = 0
        self._closed = threading.Event()
        for plural, selector in (("pods", ""), ("events", "involvedObject.kind=Pod")):
            query = {"fieldSelector": selector}
            arguments = plural, query, self._list(plural, query)
            threading.Thread(target=self._follow, args=arguments, daemon=True).start()

    def pod(self, uid: str) -> Object | None:
        return self._pods.get(uid)

    def pods(self, namespace: str = "") -> list[Object]:
        with self._changed:
            return [p for p in self._pods.values() if namespace in ("", p["metadata"]["namespace"])]

    def events(self, pod_uid: str) -> list[Event]:
        with self._changed:
            return list(self._events.get(pod_uid, {}).values())

    def wait(self, what: str, attempt: Callable[[], T], *, timeout: float) -> T:
        """Call `attempt` after each change, and now and then, until it stops raising NotYet."""
        started = checked = time.monotonic()
        seen = 0

        def checked_attempt() -> T:
            nonlocal seen, checked
            seen = self._changes
            try:
                return attempt()
            except NotYet:
                if time.monotonic() - checked > _HEALTH_SECONDS:
                    self._check_health(time.monotonic() - started)
                    checked = time.monotonic()
                raise

        def until_changed(seconds: float) -> None:
            time.sleep(_BURST_SECONDS)
            with self._changed:
                self._changed.wait_for(lambda: self._changes != seen, seconds)

        return wait_for(what, checked_attempt, timeout=timeout, interval=0.1, sleep=until_changed)

    def close(self) -> None:
        self._closed.set()

    def _list(self, plural: str, query: dict[str, str]) -> str:
        listing = self._api.request("GET", f"/api/v1/{plural}", query=query).body
        with self._changed:
            if plural == "pods":
                for gone in self._pods.keys() - {p["metadata"]["uid"] for p in listing["items"]}:
                    del self._pods[gone]
            for item in listing["items"]:
                self._record(plural, item, deleted=False)
        return str(listing["metadata"]["resourceVersion"])

    def _follow(self, plural: str, query: dict[str, str], version: str | None) -> None:
        while not self._closed.is_set():
            try:
                version = version or self._list(plural, query)
                start = {**query, "resourceVersion": version}
                for change in self._api.stream(f"/api/v1/{plural}", start, _WATCH_SECONDS):
                    if change["type"] == "ERROR" or self._closed.is_set():
                        version = None  # too old to resume from
                        break
                    version = change["object"]["metadata"]["resourceVersion"]
                    self._record(plural, change["object"], deleted=change["type"] == "DELETED")
            except InfrastructureError:  # whoever waits learns the cause from the health check
                version = None
                self._closed.wait(0.5)

    def _record(self, plural: str, item: Object, *, deleted: bool) -> None:
        metadata = item["metadata"]
        metadata.pop("managedFields", None)
        with self._changed:
            if plural == "events":
                if not deleted:
                    pod = item["involvedObject"].get("uid", "")
                    self._events[pod][metadata["name"]] = _event(item)
            elif deleted:
                self._pods.pop(metadata["uid"], None)
            else:
                self._pods[metadata["uid"]] = {"apiVersion": "v1", "kind": "Pod", **item}
            self._changes += 1
            self._changed.notify_all()
