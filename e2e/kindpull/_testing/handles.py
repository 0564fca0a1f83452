"""What a sandbox hands to a test."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kindpull._host.errors import UsageError
from kindpull._host.waiting import NotYet
from kindpull._kube.api import Object
from kindpull._kube.rollout import API_VERSIONS, Rollout, rollout
from kindpull._kube.watch import Event
from kindpull._objects.credentials import Credentials
from kindpull._objects.pull_secrets import secret_data
from kindpull._objects.resources import stub
from kindpull._pulls.workspace import Workspace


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

    def restart(self) -> None:
        """Delete its pods, so that new ones ask the kubelet afresh, with no back-off."""
        if self.kind in ("Pod", "Job"):
            raise UsageError(f"Nothing would replace the pod of {self}.", "Create a new one.")
        for pod in self.pods:
            self._replaced.add(pod["metadata"]["uid"])
            self._api.delete(pod)

    def delete(self) -> None:
        self._api.delete(stub(API_VERSIONS[self.kind], self.kind, self.name, self.namespace))

    def _rollout(self) -> Rollout:
        found = self._api.get(API_VERSIONS[self.kind], self.kind, self.name, self.namespace)
        if found is None:
            raise NotYet("it does not exist")
        current = rollout(self._api, self._space.cluster.watch, found)
        pods = [pod for pod in current.pods if pod["metadata"]["uid"] not in self._replaced]
        return replace(current, pods=pods)
