"""How an expected value is compared with an object's, and whether its fields exist at all."""

import difflib
import functools
from typing import Any

from kindpull._host.errors import UsageError
from kindpull._kube.api import Api
from kindpull._objects.trees import KeyPath, Tree, format_key, mapping, text

_POD_SPEC = "io.k8s.api.core.v1.PodSpec"
_EMPTY: tuple[object, ...] = (None, [], {})


def matches(found: Any, wanted: Any, *, exact: bool) -> bool:
    """A mapping matches on the keys given, and None, [] or {} only what is absent or empty.

    Each wanted item needs one of its own in the list, which with `exact` has no others.
    """
    if wanted in _EMPTY:
        return found in (*_EMPTY, "")
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(
            matches(found.get(key), value, exact=exact) for key, value in wanted.items()
        )
    if not (isinstance(wanted, list) and isinstance(found, list)):
        return bool(found == wanted) and isinstance(found, bool) is isinstance(wanted, bool)
    if exact:
        pairs = zip(found, wanted, strict=False)
        return len(found) == len(wanted) and all(matches(*pair, exact=True) for pair in pairs)
    return _has_each(found, wanted)


def _has_each(found: list[Any], wanted: list[Any]) -> bool:
    return not wanted or any(
        matches(item, wanted[0], exact=False) and _has_each(found[:n] + found[n + 1 :], wanted[1:])
        for n, item in enumerate(found)
    )


def require_pod_fields(api: Api, fields: Tree) -> None:
    """A misspelt field is absent from every pod, and so would match an empty value."""
    schemas = _core_schemas(api)

    def visit(value: Any, schema: Tree, path: KeyPath) -> None:
        reference = text(schema, "$ref") or text(schema, "allOf", 0, "$ref")
        schema = schemas.get(reference.rpartition("/")[2], schema)
        for number, item in enumerate(value if isinstance(value, list) else ()):
            visit(item, mapping(schema, "items"), (*path, number))
        known = mapping(schema, "properties")
        for key, inner in mapping(value).items() if known else ():
            if key not in known:
                near = difflib.get_close_matches(key, known, 1)
                raise UsageError(
                    f"A pod spec has no field {format_key((*path, key))}.",
                    f"Did you mean {near[0]}?" if near else "",
                )
            visit(inner, known[key], (*path, key))

    visit(fields, schemas[_POD_SPEC], ())


@functools.cache
def _core_schemas(api: Api) -> Tree:
    return mapping(api.request("GET", "/openapi/v3/api/v1").body, "components", "schemas")
