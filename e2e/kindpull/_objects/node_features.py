"""The labels and devices that a node is made to claim, and those that an input asks for."""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self

from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._host.folders import data_path
from kindpull._objects.labels import is_label_value, is_qualified_name
from kindpull._objects.resources import Resource
from kindpull._objects.trees import Tree, dig, mapping, mappings, text, walk
from kindpull._objects.unfolding import unfolded

_THE_KUBELETS_OWN = re.compile(r"(beta\.)?kubernetes\.io/(hostname|os|arch)")
_NO_EXTENDED_RESOURCE = re.compile(r"[^/]*|(.*\.)?kubernetes\.io/.*|requests\..*")


@dataclass(frozen=True)
class NodeFeatures:
    labels: Mapping[str, str] = field(default_factory=dict)
    resources: Mapping[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.labels or self.resources)

    @classmethod
    def of(
        cls, labels: Mapping[str, object], resources: Mapping[str, object], preset: str | None
    ) -> Self:
        """What is given overrides the preset."""
        if preset is not None and preset not in _presets():
            known = ", ".join(_presets())
            raise UsageError(f"There is no node preset {preset!r}.", f"The presets are {known}.")
        usual = mapping(_presets(), preset or "")
        return cls(
            dict(map(_label, {**mapping(usual, "labels"), **labels}.items())),
            dict(map(_resource, {**mapping(usual, "resources"), **resources}.items())),
        )


def _label(pair: tuple[str, object]) -> tuple[str, str]:
    key, value = pair[0], str(pair[1]).lower() if isinstance(pair[1], bool) else str(pair[1])
    if not (is_qualified_name(key) and is_label_value(value)):
        raise UsageError(
            f"{f'{key}={value}'!r} is not a valid node label.",
            "Give [PREFIX/]NAME=VALUE. Each has up to 63 letters, digits, and inner -, _ or dots.",
        )
    if _THE_KUBELETS_OWN.fullmatch(key):
        raise UsageError(f"The node label {key} is the kubelet's own, and cannot be changed.")
    return key, value


def _resource(pair: tuple[str, object]) -> tuple[str, str]:
    name, count = pair[0], str(pair[1])
    is_extended = is_qualified_name(name) and not _NO_EXTENDED_RESOURCE.fullmatch(name)
    if not (is_extended and re.fullmatch(r"[0-9]{1,15}", count)):
        raise UsageError(
            f"{f'{name}={count}'!r} is not a valid node resource.",
            "Give an extended resource and a whole number, as in example.com/gpu=2.",
        )
    return name, count


@functools.cache
def _presets() -> Tree:
    return mapping(parse(data_path("manifests/node-presets.yaml").read_text(), "presets")[0].data)


def flags_asked_for(resources: Iterable[Resource], have: NodeFeatures) -> list[str]:
    """The flags that would give the node what these objects select, and it lacks."""
    own = [each for each in resources if not each.is_a("CustomResourceDefinition", "Secret")]
    flags = [
        f"--node-preset {name}"
        for name, preset in _presets().items()
        if preset["labels"].keys() - have.labels.keys()
        and any(preset["hint"] in str(each.body) for each in own)
    ]
    wanted: dict[str, str] = {}
    for key, value in (pair for each in own for pair in _selected(unfolded(each))):
        is_valid = is_qualified_name(key) and is_label_value(value)
        is_there = key in have.labels or key == "node-role.kubernetes.io/control-plane"
        if is_valid and not (is_there or _THE_KUBELETS_OWN.fullmatch(key)):
            wanted.setdefault(key, value)
    return flags + [f"--node-label {key}={value}" for key, value in wanted.items()]


def _selected(body: Tree) -> Iterator[tuple[str, str]]:
    for path, node in walk(body):
        is_selector = path and str(path[-1]).lower().endswith("nodeselector")
        if is_selector:
            written = mapping(node, "matchLabels") or mapping(node)
            yield from ((k, v) for k, v in written.items() if isinstance(v, str))
        if is_selector or path[-2:-1] == ("nodeSelectorTerms",):
            for each in mappings(node, "matchExpressions"):
                if text(each, "operator") in ("In", "Exists"):
                    yield text(each, "key"), str(dig(each, "values", 0) or "true")
