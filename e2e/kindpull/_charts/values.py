"""The user's values: the files as they were written, and what was set on top of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from kindpull._charts.assignments import FLAGS, Assignment
from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._host.text import label, read_text
from kindpull._objects.trees import KeyPath, Tree, difference, dig, merged, walk, with_value


@dataclass(frozen=True)
class Values:
    files: tuple[str, ...] = ()
    """Helm gets the text itself, so that it alone decides what a scalar in it means."""
    from_files: Tree = field(default_factory=dict)
    tree: Tree = field(default_factory=dict)
    integer_paths: tuple[KeyPath, ...] = ()

    @property
    def overlay(self) -> Tree:
        return difference(self.from_files, self.tree)

    @property
    def integers(self) -> dict[KeyPath, int]:
        """What `--set` made an integer. From a file Helm would read 1000000 as 1e+06."""
        found = {path: dig(self.tree, *path) for path in self.integer_paths}
        return {path: value for path, value in found.items() if type(value) is int}

    def setting(self, values: Mapping[KeyPath, Any]) -> Self:
        tree = self.tree
        for path, value in values.items():
            tree = with_value(tree, path, value)
        return replace(self, tree=tree)


def load_values(files: Iterable[Path], assignments: Iterable[Assignment]) -> Values:
    texts = []
    from_files: Tree = {}
    for file in files:
        texts.append(read_text(file))
        for document in parse(texts[-1], label(file)):
            if not isinstance(document.data, dict):
                raise UsageError(
                    f"{label(file)}, line {document.line}: values must be a mapping of keys."
                )
            from_files = merged(from_files, document.data)
    tree = from_files
    integers: list[KeyPath] = []
    for each in sorted(assignments, key=lambda each: FLAGS.index(each.flag)):
        tree = with_value(tree, each.path, each.value)
        integers += [path for path, value in walk(each.value, each.path) if type(value) is int]
    return Values(tuple(texts), from_files, tree, tuple(integers))
