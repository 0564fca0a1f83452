"""Labels and their selectors."""

import re

from kindpull._objects.resources import is_dns_subdomain
from kindpull._objects.trees import Tree, mapping, mappings, text

_NAME = re.compile(r"([A-Za-z0-9][-A-Za-z0-9_.]{0,61})?[A-Za-z0-9]")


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
        return (labels.get(key) in (expression.get("values") or ())) is (operator == "In")
    return (key in labels) is (operator == "Exists")
