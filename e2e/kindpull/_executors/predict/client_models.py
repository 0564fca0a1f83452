"""Turns the kubernetes client's models into OpenAPI schemas, in the form that a CRD has."""

import re
from collections.abc import Iterator, Mapping, Sequence

from kubernetes import client

from kindpull._objects.resources import BUILT_IN_GROUPS
from kindpull._objects.trees import Tree, strings

_STABLE_API = re.compile(r"(\w+?)(V[0-9]+)Api")
_COLLECTION = re.compile(r"list\[(\w+)\]|dict[(\[]str, (.+)[)\]]", re.IGNORECASE)
_SCALARS = {
    **dict.fromkeys(("str", "bytes", "datetime"), "string"),
    "int": "integer",
    "float": "number",
    "bool": "boolean",
}


def read_models(quantities: Mapping[str, Sequence[str]]) -> Tree:
    """The stable kinds, which are all that a cluster serves by default, and what they refer to."""
    kinds = list(_kinds())
    schemas: dict[str, Tree] = {}
    wanted = [each["model"] for each in kinds]
    for name in wanted:  # it grows by the models that each refers to
        if name not in schemas:
            model = getattr(client, name)
            types = {model.attribute_map[key]: each for key, each in model.openapi_types.items()}
            fields = {
                key: _schema(written, is_quantity=key in quantities.get(name, ()))
                for key, written in types.items()
            }
            schemas[name] = {"type": "object", "properties": fields}
            wanted += [value for path, value in strings(fields) if path[-1] == "$ref"]
    return {"kinds": kinds, "schemas": schemas}


def _kinds() -> Iterator[Tree]:
    """Only the names of an API's methods tell which kinds it has, and which have a namespace."""
    models = {name.lower(): name for name in dir(client)}
    groups = {group.removesuffix(".k8s.io").replace(".", ""): group for group in BUILT_IN_GROUPS}
    for api in filter(None, map(_STABLE_API.fullmatch, dir(client))):
        prefix, version = api[1].lower(), api[2].lower()
        group = "" if prefix == "core" else groups.get(prefix, prefix)
        for method in dir(getattr(client, api[0])):
            if found := re.fullmatch(r"create_(namespaced_)?(\w+)", method):
                name = version + found[2].replace("_", "")
                if model := models.get(prefix + name) or models.get(name):
                    yield {
                        "apiVersion": f"{group}/{version}".lstrip("/"),
                        "kind": model.rpartition(api[2])[2],
                        "namespaced": bool(found[1]),
                        "model": model,
                    }


def _schema(written: str, *, is_quantity: bool) -> Tree:
    if found := _COLLECTION.fullmatch(written):
        inner = _schema(found[1] or found[2], is_quantity=is_quantity)
        if found[1]:
            return {"type": "array", "items": inner}
        return {"type": "object", "additionalProperties": inner}
    if is_quantity or written == "object":
        return {"x-kubernetes-preserve-unknown-fields": True}
    return {"type": _SCALARS[written]} if written in _SCALARS else {"$ref": written}
