"""What a CustomResourceDefinition says of the kind that it defines."""

from collections.abc import Iterable
from dataclasses import dataclass

from kindpull._objects.resources import Resource
from kindpull._objects.trees import Tree, mapping, mappings, text


@dataclass(frozen=True)
class ServedKind:
    """One version of a kind, as the API server serves it."""

    api_version: str
    kind: str
    namespaced: bool
    schema: Tree


def custom_kinds(resources: Iterable[Resource]) -> dict[tuple[str, str], ServedKind]:
    """By apiVersion and kind, for the definitions among these objects."""
    specs = (mapping(r.body, "spec") for r in resources if r.is_a("CustomResourceDefinition"))
    kinds = (
        ServedKind(
            f"{text(spec, 'group')}/{text(version, 'name')}",
            text(spec, "names", "kind"),
            spec.get("scope") != "Cluster",
            mapping(version, "schema", "openAPIV3Schema"),
        )
        for spec in specs
        for version in mappings(spec, "versions")
        if version.get("served", True)
    )
    return {(each.api_version, each.kind): each for each in kinds}
