"""Reads the YAML and JSON that an object holds as text, so that it can be searched as data."""

import functools
import re
from typing import Any

from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._objects.known_kinds import known_kind
from kindpull._objects.pull_secrets import secret_content
from kindpull._objects.resources import Resource
from kindpull._objects.trees import Tree, mapping, mappings, text, with_value, without

_PARAMETER = re.compile(r"\$\{\{?(\w+)\}\}?")
_WORTH_READING = re.compile("image|apiVersion", re.IGNORECASE)
_ANNOTATIONS = ("metadata", "annotations")
_CAUSE_NO_PULL = (
    "kubectl.kubernetes.io/last-applied-configuration",
    "kubernetes.io/change-cause",
    "argocd-image-updater.argoproj.io/",
)


@functools.lru_cache(maxsize=2**14)
def unfolded(resource: Resource) -> Tree:
    body = resource.body
    if annotations := mapping(body, *_ANNOTATIONS):
        kept = {k: v for k, v in annotations.items() if not k.startswith(_CAUSE_NO_PULL)}
        body = with_value(body, _ANNOTATIONS, kept)
    if resource.is_a("ConfigMap") and "binaryData" in body:
        body = body | {"binaryData": secret_content({"data": body["binaryData"]})}
    if resource.is_a("Secret"):
        body = without(body, "stringData") | {"data": secret_content(body)}
    values = {}
    if known_kind(body).objects:
        values = {text(each, "name"): text(each, "value") for each in mappings(body, "parameters")}
    return mapping(_unfold(body, {name: value for name, value in values.items() if value}))


def _unfold(node: Any, parameters: dict[str, str]) -> Any:
    if isinstance(node, dict):
        return {key: _unfold(value, parameters) for key, value in node.items()}
    if isinstance(node, list):
        return [_unfold(value, parameters) for value in node]
    if not isinstance(node, str):
        return node
    if parameters:
        node = _PARAMETER.sub(lambda used: parameters.get(used[1], used[0]), node)
    return _unfold(data, {}) if (data := _as_data(node)) else node


def _as_data(content: str) -> Any:
    if not _WORTH_READING.search(content) or not (
        "\n" in content or content.startswith(("{", "["))
    ):
        return None
    try:
        documents = [each.data for each in parse(content, "")]
    except UsageError:  # a script, a template or another format, which is searched as text
        return None
    if not all(isinstance(each, dict | list) for each in documents):
        return None
    return documents[0] if len(documents) == 1 else documents
