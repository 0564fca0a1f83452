"""Follows the fields in which one well-known kind names another, as a TaskRun names its Task."""

import functools
from collections.abc import Sequence
from typing import Any

from kindpull._objects.known_kinds import known_kind, select
from kindpull._objects.resources import Ref, Resource
from kindpull._objects.trees import Tree, mapping, text, with_value
from kindpull._objects.unfolding import unfolded


class References:
    def __init__(self, resources: Sequence[Resource]) -> None:
        self._resources = resources

    def resolved(self, body: Tree, namespace: str) -> Tree:
        """With the spec of each object that it names written into the field that names it."""
        return self._resolve(body, namespace, set())

    def absent(self, resource: Resource) -> list[Ref]:
        """What it names, and is not among the objects."""
        named: set[Ref] = set()
        self._resolve(resource.body, resource.namespace, named)
        return sorted(each for each in named if (each.kind, each.name) not in self._by_name)

    def is_followed(self, resource: Resource) -> bool:
        return resource.ref in self._followed

    @functools.cached_property
    def _followed(self) -> set[Ref]:
        reached: set[Ref] = set()
        for each in self._resources:
            own: set[Ref] = set()
            self._resolve(each.body, each.namespace, own)
            reached |= own - {each.ref}
        return reached

    @functools.cached_property
    def _by_name(self) -> dict[tuple[str, str], list[Resource]]:
        found: dict[tuple[str, str], list[Resource]] = {}
        for each in self._resources:
            found.setdefault((each.kind, each.name), []).append(each)
        for each in self._resources:
            for _, alias in select(known_kind(each.body).aliases, ((), each.body.get("spec"))):
                found.setdefault((each.kind, str(alias)), []).append(each)
        return found

    def _resolve(self, body: Tree, namespace: str, reached: set[Ref]) -> Tree:
        known = known_kind(body)

        def spec_of(kinds: Sequence[str], name: str) -> Tree:
            for each in (r for kind in kinds for r in self._by_name.get((kind, name), ())):
                if each.namespace == namespace or each.kind.startswith("Cluster"):
                    reached.add(each.ref)
                    return mapping(unfolded(each), "spec")
            reached.add(Ref(kinds[0], "", name))
            return {}

        def follow(node: Any, key: str, unused: frozenset[str]) -> Any:
            """Each field is followed once on the way down, which ends any cycle."""
            if isinstance(node, list):
                return [follow(each, "", unused) for each in node]
            if key in unused and isinstance(node, str):
                node = {"name": node}
            if not isinstance(node, dict):
                return node
            if key in unused:
                node = spec_of(known.follow[key], text(node, "name")) | node
                unused -= {key}
            return {inner: follow(value, inner, unused) for inner, value in node.items()}

        for label, kind in known.parent.items():
            parent = spec_of([kind], text(body, "metadata", "labels", label))
            body = with_value(body, ("spec", "parent"), parent)
        return mapping(follow(body, "", frozenset(known.follow))) if known.follow else body
