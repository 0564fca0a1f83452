"""What the API server makes of an object's fields: which it drops, and which it cannot read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from kindpull._objects.trees import Tree, dig, mapping, text

_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
}
_KEEPS = "x-kubernetes-preserve-unknown-fields"
_ENVELOPE = {
    "apiVersion": {"type": "string"},
    "kind": {"type": "string"},
    "metadata": {"$ref": "V1ObjectMeta"},
}


@dataclass
class Decoding:
    schemas: Mapping[str, Tree]
    is_custom: bool
    unknown_fields: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """They quote no value, which could be a credential."""

    def visit(self, value: Any, schema: Tree, path: str = "") -> None:
        schema = self.schemas.get(text(schema, "$ref"), schema)
        wanted = text(schema, "type")
        if value is None:  # it is as if it were left out
            return
        if wanted in _TYPES and not _is_of_type(value, wanted):
            self.errors.append(f"{path}: must be of type {wanted}")
        elif isinstance(value, dict):
            self._visit_fields(value, schema, path)
        elif isinstance(value, list):
            items = mapping(schema, "items")
            kept = {_KEEPS: True} if items and schema.get(_KEEPS) else {}
            for index, item in enumerate(value if items else ()):
                if item is None and self.is_custom and _refuses_null(items):
                    self.errors.append(f"{path}[{index}]: must not be null")
                self.visit(item, items | kept, f"{path}[{index}]")
        elif isinstance(schema.get("enum"), list) and value not in schema["enum"]:
            self.errors.append(f"{path}: Unsupported value")

    def _visit_fields(self, value: Tree, schema: Tree, path: str) -> None:
        known = mapping(schema, "properties")
        if not path or schema.get("x-kubernetes-embedded-resource"):
            known = known | _ENVELOPE
        others = schema.get("additionalProperties")
        for key, inner in value.items():
            where = f"{path}.{key}" if path else key
            if key in known or isinstance(others, dict) or (others and not schema.get(_KEEPS)):
                self.visit(inner, mapping(known.get(key, others)), where)
            elif not schema.get(_KEEPS):
                self.unknown_fields.append(where)
        required = schema.get("required")
        for key in map(str, required if isinstance(required, list) else ()):
            is_null = value.get(key) is None and not (key in value and dig(known, key, "nullable"))
            if is_null and dig(known, key, "default") is None:
                self.errors.append(f"{path}.{key}: Required value".lstrip("."))


def _refuses_null(schema: Tree) -> bool:
    return "type" in schema and not schema.get("nullable") and "default" not in schema


def _is_of_type(value: object, wanted: str) -> bool:
    is_whole = wanted == "integer" and isinstance(value, float) and value.is_integer()
    return type(value) in _TYPES[wanted] or is_whole
