"""The namespaces that Kyverno leaves alone, whatever its policies say."""

import contextlib
import json
import re
from collections.abc import Sequence

from kindpull._objects.policies.scopes import Filter, Scope
from kindpull._objects.resources import Resource
from kindpull._objects.trees import mapping, text

_BY_DEFAULT = ("kube-system", "kube-public", "kube-node-lease", "kyverno")
_WHOLE_NAMESPACE = re.compile(r"\[\*(?:/\*)?,\s*([^,\]]+),\s*\*\]")


def kyvernos_reach(resources: Sequence[Resource]) -> Scope:
    """Read Kyverno's own ConfigMap if the input has it, or else take its chart's defaults."""
    data = (mapping(each.body, "data") for each in resources if each.is_a("ConfigMap"))
    settings = next((each for each in data if "resourceFilters" in each), None)
    if settings is None:
        return Scope(excluded=[Filter(namespaces=_BY_DEFAULT)])
    webhook = None
    with contextlib.suppress(ValueError, RecursionError):
        webhook = json.loads(text(settings, "webhooks"))
    selector = mapping(webhook, "namespaceSelector") or mapping(webhook, 0, "namespaceSelector")
    filtered = _WHOLE_NAMESPACE.findall(text(settings, "resourceFilters"))
    return Scope([[Filter(namespace_selector=selector)]], [Filter((), [e]) for e in filtered])
