"""A Kubernetes object of the input, and where it was written."""

import re
from dataclasses import dataclass
from pathlib import Path

from kindpull._check.trees import Tree, text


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


@dataclass(frozen=True, eq=False)
class Resource:
    body: Tree
    origin: Origin
    default_namespace: str

    @property
    def kind(self) -> str:
        return text(self.body, "kind")

    @property
    def api_version(self) -> str:
        return text(self.body, "apiVersion")

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def name(self) -> str:
        return text(self.body, "metadata", "name") or text(self.body, "metadata", "generateName")

    @property
    def namespace(self) -> str:
        """Where it goes if its kind is namespaced, which only the API server knows."""
        return text(self.body, "metadata", "namespace") or self.default_namespace

    @property
    def ref(self) -> Ref:
        return Ref(self.kind, self.namespace, self.name)

    def annotation(self, name: str) -> str:
        return text(self.body, "metadata", "annotations", name)

    def is_a(self, *kinds: str) -> bool:
        """Whether it is one of these kinds of Kubernetes itself, and no custom namesake."""
        return self.kind in kinds and is_built_in(self.group)


def is_built_in(group: str) -> bool:
    return "." not in group or bool(_DOTTED_BUILT_IN.fullmatch(group))


_DOTTED_BUILT_IN = re.compile(
    r"(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery"
    r"|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling"
    r"|storage)\.k8s\.io"
)
