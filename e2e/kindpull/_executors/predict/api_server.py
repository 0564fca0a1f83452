"""What an API server would say of each object, and which objects it would then hold."""

import base64
import itertools
from collections.abc import Iterable, Iterator

from kindpull._analysis.outcomes import Outcome, Rejection, UnknownField
from kindpull._charts.offline import as_capabilities
from kindpull._executors.predict.built_in_api import BuiltInApi
from kindpull._executors.predict.decoding import Decoding
from kindpull._executors.predict.validation import validation_errors
from kindpull._executors.steps import STORED
from kindpull._executors.unserved import unserved
from kindpull._objects.definitions import ServedKind, custom_kinds
from kindpull._objects.resources import Ref, Resource, is_dns_label, stub
from kindpull._objects.trees import Tree, mapping, mappings, text, with_value, without

_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")
_MOST_ERRORS = 5


class PredictedApiServer:
    def __init__(self, built_in: BuiltInApi) -> None:
        self._built_in = built_in
        self._custom: dict[tuple[str, str], ServedKind] = {}
        self._stored: dict[tuple[str, str], dict[str, Tree]] = {}
        """By kind and namespace, and then by name."""
        self._uids = map(str, itertools.count())
        for name in _NAMESPACES:
            self.ensure_namespace(name)

    def capabilities(self) -> frozenset[str]:
        return as_capabilities([*self._built_in.kinds, *self._custom])

    def objects(self) -> Iterator[Tree]:
        return (item for named in self._stored.values() for item in named.values())

    def items(self, kind: str, namespace: str) -> Iterable[Tree]:
        return self._stored.get((kind, namespace), {}).values()

    def ensure_namespace(self, name: str) -> None:
        if is_dns_label(name) and ("ServiceAccount", name) not in self._stored:
            self.store(stub("v1", "ServiceAccount", "default", name))
            if name not in self._stored.get(("Namespace", ""), {}):
                self.store(stub("v1", "Namespace", name))

    def apply(self, resource: Resource) -> Iterator[Outcome]:
        key = resource.api_version, resource.kind
        if (kind := self._built_in.kinds.get(key) or self._custom.get(key)) is None:
            yield unserved(resource, {version.rpartition("/")[0] for version, _ in self._custom})
            return
        placed = resource if kind.namespaced else resource.cluster_wide()
        decoding = Decoding(self._built_in.schemas, is_custom=key in self._custom)
        decoding.visit(placed.body, kind.schema)
        if errors := decoding.errors or list(validation_errors(placed)):
            listed = ", ".join(errors[:_MOST_ERRORS]) + ", ..." * (len(errors) > _MOST_ERRORS)
            yield Rejection(placed, f'{resource.kind} "{resource.name}" is invalid: {listed}')
            return
        yield from (UnknownField(placed, path) for path in decoding.unknown_fields)
        self.ensure_namespace(placed.namespace)
        self._custom |= custom_kinds([placed])
        if placed.is_a(*STORED) and text(placed.body, "metadata", "name"):
            self.store(_as_stored(placed))

    def store(self, item: Tree) -> None:
        metadata = item["metadata"]
        named = self._stored.setdefault((item["kind"], metadata.get("namespace", "")), {})
        earlier = named.get(metadata["name"])
        # A Secret's type cannot be changed, and nothing can of an immutable one.
        is_same = (
            earlier and earlier.get("type") == item.get("type") and not earlier.get("immutable")
        )
        uid = earlier["metadata"]["uid"] if earlier and is_same else next(self._uids)
        named[metadata["name"]] = item | {"metadata": metadata | {"uid": uid}}

    def delete(self, ref: Ref) -> None:
        if ref.kind != "Namespace":  # it may hold others
            for namespace in (ref.namespace, ""):
                self._stored.get((ref.kind, namespace), {}).pop(ref.name, None)
        if (ref.kind, ref.name) == ("ServiceAccount", "default"):  # a controller puts it back
            self.store(stub("v1", ref.kind, ref.name, ref.namespace))


def _as_stored(resource: Resource) -> Tree:
    body = resource.body
    if resource.is_a("CustomResourceDefinition"):  # its schema is large, and nothing looks at it
        versions = [without(each, "schema") for each in mappings(body, "spec", "versions")]
        body = with_value(body, ("spec", "versions"), versions)
    if resource.is_a("Secret"):
        written = {
            key: base64.b64encode(text(body, "stringData", key).encode(errors="replace")).decode()
            for key in mapping(body, "stringData")
        }
        data = mapping(body, "data") | written
        body = without(body, "stringData") | {"data": data, "type": body.get("type") or "Opaque"}
    if resource.namespace:
        body = with_value(body, ("metadata", "namespace"), resource.namespace)
    return body
