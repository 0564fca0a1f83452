"""A probe pod keeps only what decides a pull, with the labels and annotations for admission."""

import functools
import re
import secrets
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import yaml

from kindpull._executors.kind.images import served_name
from kindpull._executors.kind.runnable import owned_by
from kindpull._executors.prober import Pull
from kindpull._host.folders import data_path
from kindpull._kube import templates
from kindpull._kube.api import Object
from kindpull._objects.labels import is_label_value, is_qualified_name
from kindpull._objects.pods import PodIdentity, PodTemplate
from kindpull._objects.trees import Tree, mapping

PROBE_LABEL = "kindpull.dev/probe"
_MOST_CONTAINERS = 8
"""The kubelet sends 25 events about a pod and then falls silent. A pull takes up to three."""
_VALIDATED = re.compile(
    r"(apparmor|seccomp)\.security\.|kubernetes\.io/(config\.|pod-deletion|tolerations)"
)
"""Annotations that name the pod's own containers, or that the API server or the kubelet acts on."""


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

    def manifest(self, node: Object, *, under_quota: bool) -> Object:
        extras = _extras()
        resources = {"resources": extras["resources"]} if under_quota else {}
        members = [
            templates.container(name, served_name(pull.image), pull.probe_policy, pull_only=True)
            | extras["container"]
            | resources
            for name, pull in self.containers.items()
        ]
        made = templates.pod(
            f"{_as_label(self.pulls[0].workload)}-probe-{secrets.token_hex(3)}",
            members,
            self.identity.secrets,
            serviceAccountName=self.identity.account,
            nodeName=node["metadata"]["name"],
            **extras["pod"],
        )
        labels, annotations = _valid_metadata(self.pulls[0].template)
        made["metadata"] |= {
            "namespace": self.identity.namespace,
            "labels": labels | {PROBE_LABEL: "true"},
            "annotations": annotations,
            "ownerReferences": owned_by(node),
        }
        return made


def probe_pods(pulls: Iterable[Pull]) -> Iterator[ProbePod]:
    """Pulls that are likely to succeed share a pod across workloads. That is quicker, but mixes
    their events, which a denial needs as its evidence."""
    groups: dict[Hashable, list[Pull]] = {}
    for pull in pulls:
        groups.setdefault(
            (pull.identity, pull.metadata, pull.is_likely or pull.template.id), []
        ).append(pull)
    for group in groups.values():
        for start in range(0, len(group), _MOST_CONTAINERS):
            yield ProbePod(group[start : start + _MOST_CONTAINERS])


def _valid_metadata(template: PodTemplate) -> tuple[Tree, Tree]:
    """Its labels and annotations, less any that would get the probe refused."""
    labels, annotations = (
        {k: v for k, v in mapping(template.body, "metadata", sort).items() if isinstance(v, str)}
        for sort in ("labels", "annotations")
    )
    return (
        {k: v for k, v in labels.items() if is_qualified_name(k) and is_label_value(v)},
        {
            k: v
            for k, v in annotations.items()
            if is_qualified_name(k.lower()) and not _VALIDATED.search(k)
        },
    )


def _as_label(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "unnamed"


@functools.cache
def _extras() -> Tree:
    return dict(yaml.safe_load(data_path("manifests/check/probe.yaml").read_text()))
