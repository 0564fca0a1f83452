"""Keys of a chart that may name a pull secret, and the shapes to try for each."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import Any

from kindpull._charts.chart import Chart, Part
from kindpull._objects.schemas import types_at
from kindpull._objects.trees import KeyPath, Tree, dig, last_key, walk

_PULL_SECRET = re.compile(r"(pull|registry|image|docker)[-_]?secret|regcred", re.IGNORECASE)
_NAMES_IT = re.compile(r"(existing)?(secret)?s?(name)?s?", re.IGNORECASE)
_DESCRIBES_IT = re.compile(
    r"(?i)(user(name)?|password|token|email|server|registry|type|namespace|key)$"
)
_FIELDS = re.compile(r"((?:\.[A-Za-z_]\w*)+)")
_INDEXED = re.compile(r"index\s+\$?\.Values((?:\.\w+)*)((?:\s+\"[^\"]+\")+)")
_NEAR_THE_FIELD = re.compile(r"^ *imagePullSecrets:.*(?:\n *(?:-|\{\{).*){0,3}", re.MULTILINE)


class Shape(Enum):
    OBJECTS = "a list of {name: ...}"
    STRINGS = "a list of names"
    STRING = "one name"
    OBJECT = "one {name: ...}"

    def holding(self, name: str) -> Any:
        return {
            Shape.OBJECTS: [{"name": name}],
            Shape.STRINGS: [name],
            Shape.STRING: name,
            Shape.OBJECT: {"name": name},
        }[self]


def concerns_pull_secrets(path: KeyPath) -> bool:
    return any(_PULL_SECRET.search(step) for step in path if isinstance(step, str))


def names_a_pull_secret(path: KeyPath) -> bool:
    """Whether a string at this path of the values would be a pull secret's name."""
    keys = tuple(step for step in path if isinstance(step, str))
    is_entry = keys[-1:] == ("name",) and _is_named_like_one(keys[:-1])
    is_about_it = _DESCRIBES_IT.search(last_key(keys))
    return is_entry or (_is_named_like_one(keys) and not is_about_it)


def candidate_keys(chart: Chart, values: Tree) -> list[KeyPath]:
    """Guesses, from the values, the schemas and the templates. Rendering sorts them out."""
    found = [path for path, _ in walk(values) if _is_named_like_one(path)]
    for part in chart.parts:
        for path in (*_from_schema(part.schema), *_from_templates(part, chart, values)):
            found.append(path if path[0] == "global" else (*part.scope, *path))
    found = [path for path in dict.fromkeys(found) if shapes_to_try(chart, values, path)]
    # Of `a` and `a.name` only one can be set, and the longer says more about the shape.
    parents = {path[:length] for path in found for length in range(len(path))}
    return [path for path in found if path not in parents]


def shapes_to_try(chart: Chart, values: Tree, path: KeyPath) -> list[Shape]:
    """The likeliest first, and none if setting this key would wreck another value."""
    for length in range(1, len(path)):
        wanted = list if isinstance(path[length], int) else dict
        if not isinstance(dig(values, *path[:length]), wanted | None):
            return []
    default = dig(chart.defaults, *path)
    current = dig(values, *path)
    if isinstance(current, int | float) or (isinstance(current, dict) and current):
        return []
    lists = [Shape.OBJECTS, Shape.STRINGS]
    if "name" in last_key(path).lower() or isinstance(dig(default, 0), str):
        lists.reverse()
    if isinstance(default, list) or (not isinstance(default, str) and last_key(path)[-1:] == "s"):
        shapes = [*lists, Shape.STRING]
    else:
        shapes = [Shape.STRING, *lists, Shape.OBJECT]
    return [shape for shape in shapes if all(_allows(part, path, shape) for part in chart.parts)]


def _allows(part: Part, path: KeyPath, shape: Shape) -> bool:
    if path[: len(part.scope)] != part.scope:
        return True
    return all(
        fits(value, types_at(part.schema, where))
        for where, value in walk(shape.holding("name"), path[len(part.scope) :])
    )


def fits(value: Any, types: set[str] | None) -> bool:
    kind = "object" if isinstance(value, dict) else "array" if isinstance(value, list) else "string"
    return types is None or kind in types


def _is_named_like_one(path: KeyPath) -> bool:
    if not path or isinstance(path[-1], int):
        return False
    under_one = concerns_pull_secrets(path[-2:-1]) or path[-2:-1] in (("image",), ("registry",))
    return concerns_pull_secrets(path[-1:]) or (
        under_one
        and bool(_NAMES_IT.fullmatch(path[-1]))
        and (concerns_pull_secrets(path) or "secret" in path[-1].lower())
    )


def _from_schema(schema: Tree) -> Iterator[KeyPath]:
    for where, _ in walk(schema):
        is_property = len(where) % 2 == 0 and set(where[::2]) == {"properties"}
        if is_property and _is_named_like_one(where[1::2]):
            yield where[1::2]


def _from_templates(part: Part, chart: Chart, values: Tree) -> Iterator[KeyPath]:
    relative: dict[KeyPath, None] = {}
    for content in part.templates.values():
        if "secret" not in content.lower():
            continue
        written_out = _INDEXED.sub(_as_fields, content).replace(").", ".")
        beside_the_field = set(_FIELDS.findall(" ".join(_NEAR_THE_FIELD.findall(written_out))))
        for fields in dict.fromkeys(_FIELDS.findall(written_out)):
            _, is_absolute, rest = fields.rpartition(".Values.")
            path = tuple(rest.lstrip(".").replace("_DASH_", "-").split("."))
            if is_absolute and (_is_named_like_one(path) or fields in beside_the_field):
                yield path
            elif _is_named_like_one(path):
                relative[path] = None
    # Inside `with`, `range` or a helper, the dot is most likely some component's values.
    scope = dig(values, *part.scope)
    components = [
        where
        for where, value in walk(scope)
        if isinstance(value, dict)
        and ("image" in value or "repository" in value or where in ((), ("global",)))
        and not any(other.scope == (*part.scope, *where[:1]) != part.scope for other in chart.parts)
    ]
    for path in relative:
        yield from [path] if path[0] == "global" else ((*where, *path) for where in components)


def _as_fields(indexed: re.Match[str]) -> str:
    keys = re.findall(r'"([^"]+)"', indexed[2])
    return f".Values{indexed[1]}." + ".".join(key.replace("-", "_DASH_") for key in keys)
