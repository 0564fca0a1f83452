"""Just enough of JSON Schema to tell what type a values schema or a CRD wants at a path."""

from kindpull._objects.trees import KeyPath, Tree, dig, mapping, text

_MAX_REFERENCES = 20


def types_at(root: Tree, path: KeyPath) -> set[str] | None:
    """The types allowed there: none if the schema shuts the path out, and None if it is silent."""
    node = _resolved(root, root)
    for step in path:
        if isinstance(step, int):
            inner = node.get("items")
        else:
            inner = mapping(node, "properties").get(step, node.get("additionalProperties"))
        if inner is False and "patternProperties" not in node:
            return set()
        node = _resolved(mapping(inner), root)
    declared = node.get("type")
    if isinstance(declared, list):
        return set(map(str, declared))
    return {declared} if isinstance(declared, str) else None


def _resolved(node: Tree, root: Tree) -> Tree:
    for _ in range(_MAX_REFERENCES):
        if not text(node, "$ref").startswith("#/"):
            break
        node = mapping(dig(root, *node["$ref"].split("/")[1:]))
    return node
