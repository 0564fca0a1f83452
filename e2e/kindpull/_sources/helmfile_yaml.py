"""YAML that keeps the spelling of its numbers, since helmfile takes `version: 1.10` as text."""

import re
from collections.abc import Callable
from typing import Any, ClassVar

import yaml

from kindpull._host.documents import PARSER, parse
from kindpull._host.errors import UsageError
from kindpull._objects.trees import Tree

_TAG = "tag:yaml.org,2002:"


class _Word(str):
    """A scalar that was written with no quotes, and may be a number or a boolean."""


class _Resolver(yaml.resolver.BaseResolver):
    pass


_Resolver.add_implicit_resolver(f"{_TAG}merge", re.compile(r"<<\Z"), None)
_Resolver.add_implicit_resolver(f"{_TAG}null", re.compile(r"(~|null|Null|NULL|)\Z"), None)
_Resolver.add_implicit_resolver("!word", re.compile(r"[-+.]?\w[-+.\w]*\Z", re.ASCII), None)


class _Reader(PARSER):  # type: ignore[misc, valid-type]
    yaml_implicit_resolvers = _Resolver.yaml_implicit_resolvers
    yaml_constructors: ClassVar[dict[str | None, Callable[[Any, Any], Any]]] = {
        f"{_TAG}map": yaml.SafeLoader.construct_yaml_map,
        f"{_TAG}seq": yaml.SafeLoader.construct_yaml_seq,
        f"{_TAG}null": lambda *_: None,
        "!word": lambda reader, node: _Word(reader.construct_scalar(node)),
        None: lambda reader, node: reader.construct_scalar(node),
    }


class _Writer(yaml.SafeDumper):
    yaml_implicit_resolvers = _Resolver.yaml_implicit_resolvers


_Writer.add_representer(_Word, lambda writer, word: writer.represent_scalar("!word", str(word)))
_Writer.add_representer(bool, lambda w, value: w.represent_scalar("!word", str(value).lower()))
_Writer.add_representer(
    str, lambda w, value: w.represent_scalar(f"{_TAG}str", value, "|" if "\n" in value else None)
)


def load(content: str, label: str) -> list[Tree]:
    """Return the documents that hold anything. Each scalar is a string, or None."""
    parse(content, label)  # for its limits, and for its errors, which quote nothing
    try:
        found = [each for each in yaml.load_all(content, _Reader) if each is not None]
    except yaml.YAMLError:
        raise UsageError(f"{label} is not YAML that helmfile reads.") from None
    if not all(isinstance(each, dict) for each in found):
        raise UsageError(f"{label} must be a mapping of keys.")
    return found


def dump(tree: Tree) -> str:
    return yaml.dump(tree, Dumper=_Writer, sort_keys=False, allow_unicode=True, width=2**30)


def is_true(value: Any) -> bool:
    return isinstance(value, _Word) and value.lower() == "true"


def items(tree: Tree, key: str) -> list[Any]:
    if not isinstance(found := tree.get(key) or [], list):
        raise UsageError(f"A helmfile's {key} must be a list.")
    return found


def with_texts(tree: Any, change: Callable[[str], str]) -> Any:
    """Return a copy with each scalar changed, but no key."""
    if isinstance(tree, dict):
        return {key: with_texts(value, change) for key, value in tree.items()}
    if isinstance(tree, list):
        return [with_texts(each, change) for each in tree]
    return new if isinstance(tree, str) and (new := change(tree)) != tree else tree
