"""A probe pod keeps only what decides a pull: namespace, account, secrets, images and policies."""

import functools
import re
import secrets
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import yaml

from kindpull._check.kind.images import served_name
from kindpull._check.prober import Pull
from kindpull._host.folders import data_path
from kindpull._kube import templates
from kindpull._kube.api import Object
from kindpull._objects.pods import PodIdentity
from kindpull._objects.trees import Tree

PROBE_LABEL = "kindpull.dev/probe"
_MOST_CONTAINERS = 8
"""The kubelet sends 25 events about a pod and then falls silent. A pull takes up to three."""


@dataclass(frozen=True)
class ProbePod:
    pulls: Sequence[Pull]
    """They have one identity."""

    @property
    def identity(self) -> PodIdentity:
        return self.pulls[0].identity

    @property
    def containers(self) -> dict[str, Pull]:
        return {f"{_as_label(pull.container)}-{n}": pull for n, pull in enumerate(self.pulls)}

    def manifest(self, node: str, *, under_quota: bool) -> Object:
        extras = _extras()
        resources = {"resources": extras["resources"]} if under_quota else {}
        members = [
            templates.container(name, served_name(pull.image), pull.policy, pull_only=True)
            | extras["container"]
            | resources
            for name, pull in self.containers.items()
        ]
        made = templates.pod(
            f"{_as_label(self.pulls[0].workload)}-probe-{secrets.token_hex(3)}",
            members,
            self.identity.secrets,
            serviceAccountName=self.identity.account,
            nodeName=node,
            **extras["pod"],
        )
        made["metadata"] |= {"namespace": self.identity.namespace, "labels": {PROBE_LABEL: "true"}}
        return made


def probe_pods(pulls: Iterable[Pull]) -> Iterator[ProbePod]:
    """Pulls that are likely to succeed share a pod across workloads. That is quicker, but mixes
    their events, which a denial needs as its evidence."""
    groups: dict[Hashable, list[Pull]] = {}
    for pull in pulls:
        groups.setdefault((pull.identity, pull.is_likely or pull.workload), []).append(pull)
    for group in groups.values():
        for start in range(0, len(group), _MOST_CONTAINERS):
            yield ProbePod(group[start : start + _MOST_CONTAINERS])


def _as_label(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "unnamed"


@functools.cache
def _extras() -> Tree:
    return dict(yaml.safe_load(data_path("manifests/check/probe.yaml").read_text()))
