"""Reading nested data whose shape nobody has checked yet."""

import re
from collections.abc import Iterator
from typing import Any

Tree = dict[str, Any]
KeyPath = tuple[str | int, ...]


def dig(tree: Any, *path: str | int) -> Any:
    """The value at a path, or None if anything on the way is absent or of another type."""
    for step in path:
        if isinstance(tree, dict):
            tree = tree.get(step)
        elif isinstance(tree, list) and isinstance(step, int) and step < len(tree):
            tree = tree[step]
        else:
            return None
    return tree


def mapping(tree: Any, *path: str | int) -> Tree:
    found = dig(tree, *path)
    return found if isinstance(found, dict) else {}


def mappings(tree: Any, *path: str | int) -> list[Tree]:
    """The mappings in the list at a path."""
    found = dig(tree, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def text(tree: Any, *path: str | int) -> str:
    is_own_key = len(path) == 1 and isinstance(tree, dict)  # millions of these in a large audit
    found = tree.get(path[0]) if is_own_key else dig(tree, *path)
    return found if isinstance(found, str) else ""


def walk(tree: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Every value in a tree with its path, parents first."""
    yield path, tree
    if isinstance(tree, dict):
        for key, value in tree.items():
            yield from walk(value, (*path, key))
    elif isinstance(tree, list):
        for index, value in enumerate(tree):
            yield from walk(value, (*path, index))


def strings(tree: Any) -> Iterator[tuple[KeyPath, str]]:
    return ((path, value) for path, value in walk(tree) if isinstance(value, str))


def last_key(path: KeyPath) -> str:
    return next((step for step in reversed(path) if isinstance(step, str)), "")


def up_to_first_index(path: KeyPath) -> KeyPath:
    return path[: next((n for n, step in enumerate(path) if isinstance(step, int)), len(path))]


def format_key(path: KeyPath) -> str:
    steps = (
        f"[{step}]" if isinstance(step, int) else "." + re.sub(r"([\\.\[=,])", r"\\\1", step)
        for step in path
    )
    return "".join(steps).removeprefix(".")


def without(tree: Tree, *keys: str) -> Tree:
    return {key: value for key, value in tree.items() if key not in keys}


def merged(base: Tree, overlay: Tree) -> Tree:
    """Merge as Helm merges values files: mappings by key, and anything else is replaced."""
    result = dict(base)
    for key, value in overlay.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both else value
    return result


def merge_patched(base: Tree, patch: Tree) -> Tree:
    """Apply a JSON merge patch, in which null removes a key."""
    result = dict(base)
    for key, value in patch.items():
        result[key] = merge_patched(mapping(base, key), value) if isinstance(value, dict) else value
    return without(result, *(key for key, value in patch.items() if value is None))


def difference(base: Tree, wanted: Tree) -> Tree:
    """The least overlay that, merged onto `base`, gives it everything in `wanted`."""
    overlay: Tree = {}
    for key, value in wanted.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            if inner := difference(base[key], value):
                overlay[key] = inner
        elif key not in base or repr(base[key]) != repr(value):  # to ==, True is 1
            overlay[key] = value
    return overlay


def with_value(tree: Any, path: KeyPath, value: Any) -> Any:
    """A copy with one value set, making the mappings and lists on the way as `--set` does."""
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(step, str):
        return {**mapping(tree), step: with_value(dig(tree, step), rest, value)}
    items = list(tree) if isinstance(tree, list) else []
    items += [None] * (step + 1 - len(items))
    items[step] = with_value(items[step], rest, value)
    return items
