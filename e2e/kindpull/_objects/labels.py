"""Labels and their selectors."""

import re
from collections.abc import Mapping

from kindpull._objects.resources import is_dns_subdomain
from kindpull._objects.trees import Tree, mapping, mappings, strings, text

_NAME = re.compile(r"([A-Za-z0-9][-A-Za-z0-9_.]{0,61})?[A-Za-z0-9]")
_REQUIREMENT = re.compile(r"(!?)\s*([\w./-]+)(?:(\s*[!=]?=|\s+in|\s+notin)\s*(\([^)]*\)|[\w.-]*))?")

Namespaces = Mapping[str, Tree]
"""The labels of each namespace, by its name."""


def is_label_value(value: str) -> bool:
    return not value or bool(_NAME.fullmatch(value))


def is_qualified_name(key: str) -> bool:
    prefix, has_prefix, name = key.rpartition("/")
    return bool(_NAME.fullmatch(name)) and (not has_prefix or is_dns_subdomain(prefix))


def selects(selector: Tree, labels: Tree) -> bool:
    if not mapping(selector, "matchLabels").items() <= labels.items():
        return False
    return all(_holds(each, labels) for each in mappings(selector, "matchExpressions"))


def _holds(expression: Tree, labels: Tree) -> bool:
    key, operator = text(expression, "key"), text(expression, "operator")
    if operator in ("In", "NotIn"):
        values = [value for _, value in strings(expression.get("values"))]
        return (labels.get(key) in values) is (operator == "In")
    return (key in labels) is (operator == "Exists")


def parse_selector(written: str) -> Tree:
    """From kubectl's syntax, such as `a=b,c in (d, e),!f`."""
    expressions = []
    for absent, key, operator, values in _REQUIREMENT.findall(written):
        is_negated = absent or operator.strip() in ("!=", "notin")
        names = (("Exists", "DoesNotExist"), ("In", "NotIn"))[bool(operator)]
        listed = re.findall(r"[\w.-]+", values) or [""]
        expressions.append({"key": key, "operator": names[bool(is_negated)], "values": listed})
    return {"matchExpressions": expressions}
