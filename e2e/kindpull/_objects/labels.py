"""Label selectors."""

from kindpull._objects.trees import Tree, mapping, mappings, text


def selects(selector: Tree, labels: Tree) -> bool:
    if not mapping(selector, "matchLabels").items() <= labels.items():
        return False
    return all(_holds(each, labels) for each in mappings(selector, "matchExpressions"))


def _holds(expression: Tree, labels: Tree) -> bool:
    key, operator = text(expression, "key"), text(expression, "operator")
    if operator in ("In", "NotIn"):
        return (labels.get(key) in (expression.get("values") or ())) is (operator == "In")
    return (key in labels) is (operator == "Exists")
