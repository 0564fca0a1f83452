"""Applies kustomize's patches and images to objects that have been rendered already."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from kindpull._charts.render import is_from_crds_folder
from kindpull._config.options import Options
from kindpull._config.settings import Settings
from kindpull._host.documents import as_yaml
from kindpull._host.fence import Fence
from kindpull._objects.manifests import read_objects
from kindpull._objects.resources import Origin, Resource
from kindpull._objects.trees import Tree, with_value
from kindpull._sources.kustomize import kustomize, scratch_copy
from kindpull._sources.kustomize_origins import unmarked

MARK = "kindpull.invalid/origin"
_ANNOTATIONS = ("metadata", "annotations")


@dataclass(frozen=True)
class Patches:
    """A post-renderer. Each of its steps is a kustomization that names no file."""

    steps: tuple[str, ...] = field(repr=False)
    settings: Settings = field(compare=False)
    patches_hooks: bool = True

    @classmethod
    def of(cls, steps: Sequence[Tree], options: Options, *, patches_hooks: bool = True) -> Self:
        """A step has a kustomization's fields, such as `patches` and `images`."""
        return cls(tuple(map(json.dumps, steps)), options.settings, patches_hooks)

    def __call__(self, rendered: list[Resource]) -> list[Resource]:
        kept = [each for each in rendered if self._passes_over(each)]
        patched = [each for each in rendered if not self._passes_over(each)]
        for step in self.steps:
            patched = self._apply(json.loads(step), patched) if patched else []
        return [*kept, *patched]

    def _passes_over(self, resource: Resource) -> bool:
        is_hook = bool(resource.annotation("helm.sh/hook"))
        return is_from_crds_folder(resource) or (is_hook and not self.patches_hooks)

    def _apply(self, step: Tree, resources: Sequence[Resource]) -> list[Resource]:
        options = Options(settings=self.settings, fence=Fence(frozenset()))
        with scratch_copy("The post-renderer", options) as copy:
            folder = copy.add(copy.scratch / "step", lambda _: step)
            copy.write(folder / "rendered.yaml", marked(resources))
            listed = as_yaml({"resources": ["rendered.yaml"]})
            own = (folder / "kustomization.yaml").read_text(encoding="utf-8")
            copy.write(folder / "kustomization.yaml", own * bool(step) + listed)
            built = kustomize(copy, folder)
        origin, namespace = resources[0].origin, resources[0].default_namespace
        return with_origins(read_objects(built, origin, namespace), resources, origin)


def marked(resources: Sequence[Resource], first: int = 0) -> str:
    """Return a manifest in which each object has its number, so that it is known after a build."""
    bodies = (
        with_value(each.body, (*_ANNOTATIONS, MARK), f"n{number}")
        for number, each in enumerate(resources, first)
    )
    return "".join(f"---\n{as_yaml(each)}" for each in bodies)


def with_origins(
    built: Sequence[Resource], before: Sequence[Resource], otherwise: Origin
) -> list[Resource]:
    """Give built objects the origins and the order of the marked ones that they were made from."""
    numbered = sorted(_numbered(built, before), key=lambda pair: pair[0])
    origins = [*(each.origin for each in before), otherwise]
    return [
        replace(each, body=unmarked(each.body, "annotations", MARK), origin=origins[n])
        for n, each in numbered
    ]


def _numbered(
    built: Sequence[Resource], before: Sequence[Resource]
) -> Iterator[tuple[int, Resource]]:
    """A patch may replace all the annotations, and then the kind and the name must do."""
    by_mark = {f"n{number}": number for number in range(len(before))}
    by_name = {(each.kind, each.name): number for number, each in enumerate(before)}
    for each in built:
        namesake = by_name.get((each.kind, each.name), len(before))
        yield by_mark.get(each.annotation(MARK), namesake), each
