"""A Kubernetes object of the input, and where it was written."""

import functools
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kindpull._objects.trees import Tree, mapping, text, without


@dataclass(frozen=True, order=True)
class Ref:
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"


@dataclass(frozen=True)
class Origin:
    label: str
    """The file as the report names it, or who created the object."""
    file: Path | None = None
    line: int = 1
    """Where the object begins in that file, as nearly as is known."""
    chart: Path | None = None
    template: str = ""
    """Its file's name within that chart."""
    ordinal: int = 0
    """Tells the objects of one template apart when their names are random."""
    occurrence: int = 0
    """How many objects of the same kind and name come before it in its file."""
    by_operator: bool = False
    live_name: str = field(default="", compare=False)
    """What an operator called it, if the report leaves out a random part of that."""
    is_dependency: bool = False
    """It comes from `--with`, and is not judged."""
    is_old: bool = False
    """It comes from `--upgrade-from`."""
    made_by: str = ""
    """What a controller would make it from, if the input does not write it as it is here."""
    built_by: "Origin | None" = None
    """The kustomization that was built, if the file is one of those that it builds on."""
    held_back: str = ""
    """Why its controller may never apply it."""

    @property
    def entry(self) -> "Origin":
        """Where it enters the input. That decides its cluster and its name in a baseline."""
        return self.built_by or self

    @functools.cached_property
    def real_paths(self) -> frozenset[Path]:
        """Its entry and each folder above that, however they were spelt. It may be a link."""
        ends = (file.resolve(), file.parent.resolve()) if (file := self.entry.file) else ()
        return frozenset(each for end in ends for each in (end, *end.parents))


@dataclass(frozen=True)
class PodChange:
    """What admission policies make of the pods of one template."""

    spec: Tree
    written_images: tuple[str, ...]
    doubt: str = ""
    """Why that is not known. The spec is then as it was written."""


@dataclass(frozen=True, eq=False)
class Resource:
    body: Tree
    origin: Origin
    default_namespace: str
    admitted: Mapping[str, PodChange] = field(default_factory=dict, kw_only=True)
    """For each of its pod templates that a policy bears on, by the template's path."""

    @functools.cached_property
    def kind(self) -> str:
        return text(self.body, "kind")

    @property
    def api_version(self) -> str:
        return text(self.body, "apiVersion")

    @functools.cached_property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def name(self) -> str:
        return text(self.body, "metadata", "name") or text(self.body, "metadata", "generateName")

    @property
    def namespace(self) -> str:
        """Where it goes if its kind is namespaced, which only the API server knows."""
        return text(self.body, "metadata", "namespace") or self.default_namespace

    @functools.cached_property
    def ref(self) -> Ref:
        return Ref(self.kind, self.namespace, self.name)

    @functools.cached_property
    def id(self) -> Hashable:
        """The same in each rendering. Unlike `ref`, it tells objects with one name apart."""
        return self.group, self.ref, self.origin.entry.label, self.origin.occurrence

    def cluster_wide(self) -> "Resource":
        """The same object, of a kind that has no namespace."""
        metadata = without(mapping(self.body, "metadata"), "namespace")
        return Resource(self.body | {"metadata": metadata}, self.origin, "")

    def annotation(self, name: str) -> str:
        return text(self.body, "metadata", "annotations", name)

    def is_a(self, *kinds: str) -> bool:
        """Whether it is one of these kinds of Kubernetes itself, and no custom namesake."""
        return self.kind in kinds and is_built_in(self.group)


BUILT_IN_GROUPS = frozenset(
    f"{name}.k8s.io"
    for name in (
        *("admissionregistration", "apiextensions", "apiregistration", "authentication"),
        *("authorization", "certificates", "coordination", "discovery", "events"),
        *("flowcontrol.apiserver", "networking", "node", "rbac.authorization", "resource"),
        *("scheduling", "storage", "storagemigration"),
    )
)
"""Beside those with no dot, such as `apps`."""


def is_built_in(group: str) -> bool:
    return "." not in group or group in BUILT_IN_GROUPS


DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
DNS_SUBDOMAIN = rf"{DNS_LABEL}(\.{DNS_LABEL})*"


def is_dns_label(name: str) -> bool:
    return len(name) <= 63 and bool(re.fullmatch(DNS_LABEL, name))


def is_dns_subdomain(name: str) -> bool:
    return len(name) <= 253 and bool(re.fullmatch(DNS_SUBDOMAIN, name))


def stub(api_version: str, kind: str, name: str, namespace: str = "", **fields: object) -> Tree:
    metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}
