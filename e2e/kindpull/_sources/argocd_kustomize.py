"""The changes that Argo CD makes to a kustomization before it builds it."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from kindpull._config.options import Options
from kindpull._objects.files import kustomization_at
from kindpull._objects.trees import Tree, mapping, mappings, strings, text
from kindpull._sources.argocd_files import Folder
from kindpull._sources.argocd_variables import Expand
from kindpull._sources.kustomize import build
from kindpull._sources.release import Contents
from kindpull._sources.source import NotFollowed

_SET = ("namePrefix", "nameSuffix", "namespace")
_ADDED_TO = ("patches", "components", "labels")
_IMAGE = re.compile(r"(?P<newName>[^@]*?)(:(?P<newTag>[^:/@]*))?(@(?P<digest>.*))?", re.DOTALL)


@dataclass(frozen=True)
class KustomizePart:
    file: Path
    changes: str = field(repr=False)
    """A piece of a kustomization, as JSON."""

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.file,)

    def read(self, options: Options) -> Contents:
        return build(self.file, options, self._edit)

    def _edit(self, data: Tree) -> Tree:
        own: Tree = json.loads(self.changes)
        for key in own.keys() & {*_ADDED_TO}:
            earlier = data[key] if isinstance(data.get(key), list) else []
            own[key] = earlier + [each for each in own[key] if each not in earlier]
        if "images" in own:
            own["images"] = _images(mappings(data, "images"), own["images"])
        if "replicas" in own:
            by_name = {text(r, "name"): r for r in (*mappings(data, "replicas"), *own["replicas"])}
            own["replicas"] = list(by_name.values())
        if "commonAnnotations" in own:
            own["commonAnnotations"] = mapping(data, "commonAnnotations") | own["commonAnnotations"]
        return data | own


def kustomize_part(given: Tree, folder: Folder, expand: Expand) -> KustomizePart:
    if not (file := kustomization_at(folder.path)):
        raise NotFollowed(f"it has kustomize options, and {folder.path} has no kustomization")

    def pairs(key: str, change: Expand) -> Tree:
        return {name: change(str(value)) for name, value in mapping(given, key).items()}

    labels = {
        "pairs": pairs("commonLabels", expand),
        "includeSelectors": not given.get("labelWithoutSelector"),
        "includeTemplates": bool(given.get("labelIncludeTemplates")),
    }
    changes = {
        **{key: text(given, key) for key in _SET},
        "images": [_image(expand(each)) for _, each in strings(given.get("images"))],
        "replicas": [each | {"count": _count(each)} for each in mappings(given, "replicas")],
        "labels": [labels] if labels["pairs"] else [],
        "commonAnnotations": pairs(
            "commonAnnotations", expand if given.get("commonAnnotationsEnvsubst") else str
        ),
        "patches": mappings(given, "patches"),
        "components": [
            each
            for _, each in strings(given.get("components"))
            if not given.get("ignoreMissingComponents") or os.access(folder.at(each), os.F_OK)
        ],
    }
    return KustomizePart(file, json.dumps({key: each for key, each in changes.items() if each}))


def _count(replicas: Tree) -> object:
    count = replicas.get("count")
    return int(count) if re.fullmatch(r"[0-9]{1,9}", text(count)) and count else count


def _image(written: str) -> Tree:
    """Read an argument of `kustomize edit set image`: `[OLD=]NAME[:TAG][@DIGEST]`."""
    old, _, new = written.rpartition("=")
    entry = found.groupdict("") if (found := _IMAGE.fullmatch(new)) else {"newName": new}
    return entry | ({"name": old} if old else {"name": entry["newName"], "newName": ""})


def _images(earlier: Iterable[Tree], given: Iterable[Tree]) -> list[Tree]:
    """An entry takes the place of one with its name. A star keeps that one's field."""
    entries = {text(each, "name"): each for each in earlier}
    for each in given:
        old = entries.get(each["name"], {})
        kept = {key: old.get(key) if value == "*" else value for key, value in each.items()}
        entries[each["name"]] = {key: value for key, value in kept.items() if value}
    return [entries[name] for name in sorted(entries)]
