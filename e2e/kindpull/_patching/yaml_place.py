"""A place in one of the user's YAML files, which can be read and changed by key."""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import yaml

from kindpull._host.documents import Document, parse
from kindpull._host.errors import UsageError
from kindpull._objects.trees import KeyPath, dig
from kindpull._patching.case import Case, Change
from kindpull._patching.yaml_edits import Editor, Uneditable
from kindpull._patching.yaml_nodes import readable


@dataclass(frozen=True)
class Place:
    """Each edit returns the same place in the new text."""

    file: Path
    text: str
    document: int = 0
    path: KeyPath = ()
    has_failed: bool = False
    """An edit could not be made, so the others are not offered."""

    @property
    def change(self) -> Change:
        return {} if self.has_failed else {self.file: self.text}

    @property
    def line(self) -> int:
        """Where its document begins."""
        return documents_of(self.text)[self.document].line

    @property
    def data(self) -> Any:
        """A path leads on into a text that holds YAML."""
        documents = documents_of(self.text)
        found = documents[self.document].data if documents[self.document :] else None
        for step in self.path:
            found = dig(_read(found), step)
        return found

    @property
    def tree(self) -> Any:
        return _read(self.data)

    def at(self, *path: str | int) -> Self:
        return replace(self, path=(*self.path, *path))

    def setting(self, path: KeyPath, value: object, before: Collection[str] = ()) -> Self:
        """A list keeps the lines of the items that stay, and so does an item that is renamed."""
        old = self.at(*path).data
        if old == value:
            return self
        steps: list[tuple[str | int, object]] = []
        if isinstance(old, list) and isinstance(value, list) and 0 < len(old) <= len(value):
            steps = list(enumerate(value))
        elif isinstance(old, dict) and isinstance(value, dict) and old.keys() == value.keys():
            steps = list(value.items())
        if steps:
            return functools.reduce(lambda new, s: new.setting((*path, s[0]), s[1]), steps, self)
        new = self._edited(lambda editor: editor.set((*self.path, *path), value, before))
        return new if new.at(*path).data == value else replace(self, has_failed=True)

    def renaming(self, path: KeyPath, key: str) -> Self:
        return self._edited(lambda editor: editor.rename((*self.path, *path), key))

    def removing(self, path: KeyPath) -> Self:
        """What held nothing else goes too."""
        while len(path) > 1 and len(self.at(*path[:-1]).tree or ()) == 1:
            path = path[:-1]
        return self._edited(lambda editor: editor.remove((*self.path, *path)))

    def _edited(self, edit: Callable[[Editor], str]) -> Self:
        with contextlib.suppress(Uneditable, yaml.YAMLError, UsageError):
            if documents_of(text := edit(Editor(self.text, self.document))):
                return replace(self, text=text)
        return replace(self, has_failed=True)


def places_in(case: Case, file: Path | None) -> Iterator[Place]:
    """Yield each document of a file, if the file may be changed. SOPS signs all of its files."""
    if file and (text := case.read(file)):
        documents, real = documents_of(text), file.resolve()
        if not any(dig(each.data, "sops", "mac") for each in documents):
            yield from (Place(real, text, n) for n in range(len(documents)))


@functools.lru_cache(maxsize=256)
def documents_of(text: str) -> list[Document]:
    with contextlib.suppress(UsageError):
        return parse(readable(text), "")
    return []


def _read(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return next((each.data for each in documents_of(value)), None)
