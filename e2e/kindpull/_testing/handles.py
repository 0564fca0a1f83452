"""What a sandbox hands to a test."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kindpull._host.errors import UsageError
from kindpull._host.waiting import NotYet
from kindpull._kube.api import Object, Refused
from kindpull._kube.logs import pod_log
from kindpull._kube.rollout import API_VERSIONS, Rollout, rollout
from kindpull._kube.watch import Event
from kindpull._objects.credentials import Credentials
from kindpull._objects.pull_secrets import secret_data
from kindpull._objects.resources import stub
from kindpull._pulls.observe import container_names
from kindpull._pulls.workspace import Workspace

_DEFINITIONS = "apiextensions.k8s.io/v1"


@dataclass(frozen=True)
class ClusterInfo:
    """The cluster that a pytest run shares."""

    name: str
    kubernetes: str
    kubeconfig: Path


class PullSecret:
    """A Secret with registry credentials. `str(secret)` is its name."""

    def __init__(self, space: Workspace, secret: Object, hosts: tuple[str, ...]) -> None:
        self.name: str = secret["metadata"]["name"]
        self._api = space.cluster.api
        self._redactor = space.redactor
        self._secret = secret
        self._hosts = hosts

    def __str__(self) -> str:
        return self.name

    def update(self, credentials: Credentials) -> None:
        """Edit it in place, which keeps its UID."""
        self._redactor.add(credentials.password)
        data = secret_data(credentials, self._hosts, self._secret["type"])
        self._api.patch(self._secret, {"data": data})

    def delete(self) -> None:
        self._api.delete(self._secret)


class Workload:
    """A pod, or something that makes pods. It need not exist yet: `expect` waits for it."""

    def __init__(self, space: Workspace, kind: str, name: str, namespace: str = "") -> None:
        if kind not in API_VERSIONS:
            raise UsageError(
                f"{kind!r} is not a kind of workload.", f"The kinds are {', '.join(API_VERSIONS)}."
            )
        self.kind = kind
        self.name = name
        self.namespace = namespace or space.namespace
        self._space = space
        self._api = space.cluster.api
        self._replaced: set[str] = set()

    def __repr__(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def manifest(self) -> dict[str, Any]:
        """The object as the API server has it, once it exists and its controller has seen it."""
        cluster = self._space.cluster
        current = cluster.watch.wait(str(self), self._rollout, timeout=cluster.settings.timeout)
        return current.workload

    @property
    def pods(self) -> list[dict[str, Any]]:
        """The pods of its current template, as the API server has them."""
        try:
            return self._rollout().pods
        except NotYet:
            return []

    @property
    def events(self) -> list[Event]:
        watch = self._space.cluster.watch
        return [event for pod in self.pods for event in watch.events(pod["metadata"]["uid"])]

    def logs(self, container: str | None = None) -> str:
        """What its pods have written so far, from all their containers or from one."""
        return "".join(self._log_of(pod, container) for pod in self.pods)

    def restart(self) -> None:
        """Delete its pods, so that new ones ask the kubelet afresh, with no back-off."""
        if self.kind in ("Pod", "Job"):
            raise UsageError(f"Nothing would replace the pod of {self}.", "Create a new one.")
        for pod in self.pods:
            self._replaced.add(pod["metadata"]["uid"])
            self._api.delete(pod)

    def delete(self) -> None:
        self._api.delete(stub(API_VERSIONS[self.kind], self.kind, self.name, self.namespace))

    def _log_of(self, pod: Object, container: str | None) -> str:
        logs = []
        for name in container_names(pod, container):
            try:
                logs.append(pod_log(self._api, pod, name))
            except Refused as error:
                if error.status not in (400, 404):  # it has not started, or has just gone
                    raise
        return "".join(logs)

    def _current(self) -> Object:
        found = self._api.get(API_VERSIONS[self.kind], self.kind, self.name, self.namespace)
        if found is None:
            raise NotYet("it does not exist")
        return found

    def _rollout(self) -> Rollout:
        current = rollout(self._api, self._space.cluster.watch, self._current())
        pods = [pod for pod in current.pods if pod["metadata"]["uid"] not in self._replaced]
        return replace(current, pods=pods)


class CustomResource:
    """Neither it nor its definition need exist yet: `expect` waits for both."""

    def __init__(self, space: Workspace, kind: str, name: str, namespace: str = "") -> None:
        self.kind = kind.partition(".")[0]
        self.name = name
        self._group = kind.partition(".")[2]
        self._namespace = namespace or space.namespace
        self._space = space

    def __repr__(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def manifest(self) -> dict[str, Any]:
        """The object as the API server has it, once it exists."""
        cluster = self._space.cluster
        return cluster.watch.wait(str(self), self._current, timeout=cluster.settings.timeout)

    def _current(self) -> Object:
        api = self._space.cluster.api
        if (found := api.get(self._api_version, self.kind, self.name, self._namespace)) is None:
            raise NotYet("it does not exist")
        return found

    @functools.cached_property
    def _api_version(self) -> str:
        api = self._space.cluster.api
        specs = (each["spec"] for each in api.items(_DEFINITIONS, "CustomResourceDefinition"))
        versions = {
            spec["group"]: f"{spec['group']}/{version['name']}"
            for spec in specs
            if spec["names"]["kind"] == self.kind and self._group in ("", spec["group"])
            for version in sorted(spec["versions"], key=lambda each: each["storage"])
            if version["served"]
        }
        if len(versions) > 1:
            spellings = " or ".join(f"{self.kind}.{group}" for group in sorted(versions))
            raise UsageError(f"Several groups define {self.kind}.", f"Write {spellings}.")
        if not versions:
            raise NotYet(f"no CustomResourceDefinition has the kind {self.kind}")
        return next(iter(versions.values()))
