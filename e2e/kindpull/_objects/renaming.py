"""Finding and replacing a secret's name among values and manifests."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from kindpull._objects.resources import Resource
from kindpull._objects.trees import KeyPath, strings, with_value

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


def renamed_in(resource: Resource, names: Mapping[str, str]) -> Resource:
    """The object with these secrets renamed, whether it is one of them or refers to one."""
    body = resource.body
    if resource.is_a("Secret"):
        changes = renamed({"metadata": {"name": resource.name}}, names, anywhere=True)
    else:
        changes = {} if resource.is_a("CustomResourceDefinition") else renamed(body, names)
    for path, value in changes.items():
        body = with_value(body, path, value)
    return replace(resource, body=body)
