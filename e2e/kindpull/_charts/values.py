"""The user's values: the files as they were written, and what was set on top of them."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from kindpull._config.assignments import Assignment
from kindpull._config.options import InlineValues
from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._host.text import label, read_text
from kindpull._objects.sensitive import could_be_a_credential, is_sensitive
from kindpull._objects.trees import (
    KeyPath,
    Tree,
    difference,
    dig,
    format_key,
    merged,
    walk,
    with_value,
)


@dataclass(frozen=True)
class Values:
    files: tuple[str, ...] = ()
    """Helm gets the text itself, so that it alone decides what a scalar in it means."""
    from_files: Tree = field(default_factory=dict)
    tree: Tree = field(default_factory=dict)
    integer_paths: tuple[KeyPath, ...] = ()

    def as_files(self) -> Iterator[str]:
        """Helm merges its files, so a mapping that was replaced is first set to null."""
        yield from self.files
        cleared: Tree = {}
        for path, earlier in walk(self.from_files):
            now = dig(self.tree, *path)
            is_mergeable = isinstance(earlier, dict) and all(isinstance(s, str) for s in path)
            if is_mergeable and isinstance(now, dict) and earlier.keys() - now.keys():
                cleared = with_value(cleared, path, None)
        if cleared:
            yield json.dumps(cleared, ensure_ascii=False)
        yield json.dumps(
            difference(merged(self.from_files, cleared), self.tree), ensure_ascii=False
        )

    def as_flags(self) -> Iterator[str]:
        """From a file Helm would read the integer 1000000 as the float 1e+06."""
        for path, integer in self._integers.items():
            if path not in self.private_integers and not is_sensitive(path):
                yield f"--set={format_key(path)}={integer}"

    @property
    def private_integers(self) -> dict[KeyPath, int]:
        """Those that could be a PIN or a password, and so stay off Helm's command line."""
        return {
            path: value
            for path, value in self._integers.items()
            if could_be_a_credential(path, value) and isinstance(path[-1], str)
        }

    @property
    def _integers(self) -> dict[KeyPath, int]:
        found = {path: dig(self.tree, *path) for path in self.integer_paths}
        return {path: value for path, value in found.items() if type(value) is int}

    def setting(self, values: Mapping[KeyPath, Any]) -> Self:
        tree = self.tree
        for path, value in values.items():
            tree = with_value(tree, path, value)
        return replace(self, tree=tree)


def load_values(files: Iterable[Path | InlineValues], assignments: Iterable[Assignment]) -> Values:
    texts = []
    from_files: Tree = {}
    for file in files:
        given = InlineValues(label(file), read_text(file)) if isinstance(file, Path) else file
        texts.append(given.content)
        for document in parse(given.content, given.label):
            if not isinstance(document.data, dict):
                raise UsageError(
                    f"{given.label}, line {document.line}: values must be a mapping of keys."
                )
            from_files = merged(from_files, document.data)
    tree = from_files
    integers: list[KeyPath] = []
    for each in assignments:
        tree = with_value(tree, each.path, each.value) if each.path else merged(tree, each.value)
        integers += [path for path, value in walk(each.value, each.path) if type(value) is int]
    return Values(tuple(texts), from_files, tree, tuple(integers))
