"""Finding and replacing a secret's name among values and manifests."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from kindpull._check.trees import KeyPath, strings

_WORD = re.compile(r"[^\s,=\[\]{}\"']+")  # names also come joined by commas, or in --flag=NAME
_MAY_NAME_A_SECRET = re.compile(r"secret|cred|pull|^(value|args|command|data)$", re.IGNORECASE)


def mentions(tree: Any, names: Collection[str]) -> bool:
    return any(word in names for _, value in strings(tree) for word in _WORD.findall(value))


def renamed(tree: Any, names: Mapping[str, str], *, anywhere: bool = False) -> dict[KeyPath, str]:
    """The strings that change. Unless `anywhere`, a namesake such as a label is left alone."""
    return {
        path: _WORD.sub(lambda word: names.get(word[0], word[0]), value)
        for path, value in strings(tree)
        if mentions(value, names)
        and (anywhere or any(_MAY_NAME_A_SECRET.search(str(step)) for step in path))
    }
