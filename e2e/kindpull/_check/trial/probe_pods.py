"""A probe pod keeps only what decides a pull: namespace, account, secrets, images and policies."""

import functools
import re
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import yaml

from kindpull._check.resources import Resource
from kindpull._check.trees import Tree
from kindpull._check.trial.images import parsed, served_name
from kindpull._check.workloads import Container, containers, pod_spec, secret_names, service_account
from kindpull._host.folders import data_path
from kindpull._kube import templates
from kindpull._kube.api import Object

PROBE_LABEL = "kindpull.dev/probe"
_MOST_CONTAINERS = 8
"""The kubelet sends 25 events about a pod and then falls silent. A pull takes up to three."""

PullKey = tuple[str, str]
"""An image and its pull policy."""


@dataclass(frozen=True)
class Identity:
    namespace: str
    account: str
    secrets: tuple[str, ...]

    @classmethod
    def of(cls, workload: Resource) -> "Identity":
        spec = pod_spec(workload)
        return cls(workload.namespace, service_account(spec), secret_names(spec))


@dataclass
class Probe:
    identity: Identity
    title: str
    names: dict[PullKey, str] = field(default_factory=dict)
    """The container that makes each pull."""

    def pod(self, node: str, *, under_quota: bool) -> Object:
        extras = _extras()
        resources = {"resources": extras["resources"]} if under_quota else {}
        members = [
            templates.container(name, served_name(image), policy, pull_only=True)
            | extras["container"]
            | resources
            for (image, policy), name in self.names.items()
        ]
        made = templates.pod(
            f"{_as_label(self.title)}-probe-{secrets.token_hex(3)}",
            members,
            self.identity.secrets,
            serviceAccountName=self.identity.account,
            nodeName=node,
            **extras["pod"],
        )
        made["metadata"] |= {"namespace": self.identity.namespace, "labels": {PROBE_LABEL: "true"}}
        return made


def pull_key(container: Container) -> PullKey:
    return container.image, container.pull_policy


def can_be_probed(container: Container) -> bool:
    policies = ("Always", "IfNotPresent", "Never")
    return parsed(container.image) is not None and container.pull_policy in policies


def plan(workloads: Iterable[Resource], *, shared: bool) -> Iterator[Probe]:
    """Equal pulls are made once. `shared` fills each pod from several workloads, which is quicker
    but mixes their events, so it is for those that are expected to pull."""
    seen: set[tuple[Identity, PullKey]] = set()
    filling: dict[object, Probe] = {}
    for workload in workloads:
        identity = Identity.of(workload)
        group = identity if shared else workload
        for container in filter(can_be_probed, containers(pod_spec(workload))):
            if (identity, pull_key(container)) in seen:
                continue
            seen.add((identity, pull_key(container)))
            probe = filling.setdefault(group, Probe(identity, workload.name))
            probe.names[pull_key(container)] = f"{_as_label(container.name)}-{len(probe.names)}"
            if len(probe.names) == _MOST_CONTAINERS:
                yield filling.pop(group)
    yield from filling.values()


def _as_label(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "unnamed"


@functools.cache
def _extras() -> Tree:
    return dict(yaml.safe_load(data_path("manifests/check/probe.yaml").read_text()))
