"""Adds inline patches to a kustomization, for objects whose own files are not the place."""

import functools
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kindpull._host.git import top_of
from kindpull._objects.files import kustomization_at
from kindpull._objects.resources import Resource, is_built_in
from kindpull._objects.trees import KeyPath, Tree, dig, mappings, strings, with_value
from kindpull._patching.case import Case, Change
from kindpull._patching.written_objects import beside, kustomization_of, own_place, written_name
from kindpull._patching.yaml_nodes import Habits, roots_of
from kindpull._patching.yaml_place import Place, places_in
from kindpull._sources.release import Release


@dataclass(frozen=True)
class Setting:
    resource: Resource
    path: KeyPath
    value: object


def is_for_others_too(case: Case, resource: Resource, names: Collection[str]) -> bool:
    """Tell whether its file is in a base that other overlays use, which may lack the secrets.

    A base that names them already asks each overlay to have them.
    """
    entry, file = kustomization_of(case, resource), resource.origin.file
    if not (entry and file) or (file := file.resolve()).is_relative_to(entry.file.parent):
        return False
    texts = "\n".join(case.read(each) or "" for each in sorted(file.parent.glob("*.y*ml")))
    if all(re.search(rf"(?m)name\W+{re.escape(each)}(?![\w.-])", texts) for each in names):
        return False
    root = top_of(file) or Path(os.path.commonpath([Path.cwd(), file, entry.file]))
    own = _built_on(case, entry.file)
    others = (_built_on(case, each) for each in _kustomizations_in(root) if each not in own)
    return any(file in each and entry.file not in each for each in others)


def patches(case: Case, release: Release, settings: Sequence[Setting]) -> Iterator[Change]:
    """Yield them for the kustomization, and then for the Flux Kustomization that deploys it."""
    if entry := kustomization_of(case, settings[0].resource):
        built = [r for r in release.contents.written if r.origin.entry.file == _entry(settings)]
        yield _adding(case, entry, settings, built)
    holder = release.holder
    if holder and holder.kind == "Kustomization" and (own := own_place(case, holder)):
        yield _adding(case, own.at("spec"), settings, release.contents.written)


def _entry(settings: Sequence[Setting]) -> Path | None:
    return settings[0].resource.origin.entry.file


def _adding(
    case: Case, place: Place, settings: Sequence[Setting], built: Sequence[Resource]
) -> Change:
    """One patch serves all objects of a kind that need the same. It names them if others do not."""
    habits = Habits.of(place.text, roots_of(place.text)[place.document])
    groups: dict[tuple[str, str], list[Resource]] = {}
    for each in settings:
        operation = "\n".join(habits.block([_operation(each)]))
        groups.setdefault((each.resource.kind, operation), []).append(each.resource)
    for (kind, operation), own in groups.items():
        target, ids = {"kind": kind}, {each.id for each in own}
        target |= {} if is_built_in(own[0].group) else {"group": own[0].group}
        if any(each.kind == kind and each.id not in ids for each in built):
            names = sorted({written_name(case, each) for each in own})
            target["name"] = "|".join(each.replace(".", r"\.") for each in names)
        index = len(mappings(place.data, "patches"))
        place = place.setting(("patches", index), {"target": target, "patch": operation})
    return place.change


def _operation(setting: Setting) -> Tree:
    """`add` makes no parents, so it starts at the first step that the object lacks."""
    path, body = setting.path, setting.resource.body
    length = next((n for n in range(1, len(path)) if dig(body, *path[:n]) is None), len(path))
    steps = (str(each).replace("~", "~0").replace("/", "~1") for each in path[:length])
    value = with_value(None, path[length:], setting.value)
    return {"op": "add", "path": "/" + "/".join(steps), "value": value}


@functools.lru_cache(maxsize=1)
def _kustomizations_in(root: Path) -> list[Path]:
    found = (kustomization_at(each) for each in root.rglob("[Kk]ustomization*") if each.is_file())
    return [each.resolve() for each in found if each]


def _built_on(case: Case, top: Path) -> set[Path]:
    """Return a kustomization's file, and each file that it takes objects from."""
    found, due = {top}, [top]
    while due:
        for place in places_in(case, due.pop()):
            lists = [dig(place.data, key) for key in ("resources", "bases", "components")]
            for path in filter(None, (beside(place, name) for _, name in strings(lists))):
                inner = kustomization_at(path)
                if (file := (inner or path).resolve()) not in found:
                    found.add(file)
                    due += [file] * bool(inner)
    return found
