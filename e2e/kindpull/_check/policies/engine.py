"""The policies that bear on one release, and what they are asked about."""

from collections.abc import Iterable, Sequence
from typing import Any

from kindpull._check.policies.kyverno import Answer, Kyverno
from kindpull._config.settings import Settings
from kindpull._objects.pods import MAKES_PODS_THROUGH, PodTemplate, is_workload
from kindpull._objects.policies.exemptions import kyvernos_reach
from kindpull._objects.policies.reading import exceptions_in
from kindpull._objects.policies.rule import Rule
from kindpull._objects.resources import Resource, stub
from kindpull._objects.trees import Tree, mapping, mappings, text, with_value

_NAME_LABEL = ("metadata", "labels", "kubernetes.io/metadata.name")


class Engine:
    def __init__(
        self,
        rules: Sequence[Rule],
        objects: Sequence[Resource],
        namespaces: Iterable[str],
        settings: Settings,
        known: dict[str, dict[str, Answer]],
    ) -> None:
        """`objects` are all that the policies may read, and `namespaces` those of the pods."""
        self.mutating = [each for each in rules if each.makes is None]
        self.generating = [each for each in rules if each.makes is not None]
        self._defined = {each.name: each for each in objects if each.is_a("Namespace")}
        self.namespaces = {
            name: mapping(self.namespace(name), "metadata", "labels") for name in sorted(namespaces)
        }
        self._reach = kyvernos_reach(objects)
        runnable = [each for each in rules if each.body is not None]
        self._cli = Kyverno(settings, runnable, exceptions_in(objects), self.namespaces, known)

    def namespace(self, name: str) -> Tree:
        """Return a Namespace as the API server would hold it."""
        defined = self._defined.get(name)
        body = defined.cluster_wide().body if defined else stub("v1", "Namespace", name)
        return mapping(with_value(body, _NAME_LABEL, name))

    def matching(self, rules: Iterable[Rule], *bodies: Tree) -> list[Rule]:
        """Return the rules that may match one of these objects."""
        return [rule for rule in rules if any(self._may_match(rule, each) for each in bodies)]

    def ask(self, bodies: Sequence[Tree]) -> list[Answer]:
        return self._cli.ask(list(map(_without_nulls, bodies))) if bodies else []

    def _may_match(self, rule: Rule, body: Tree) -> bool:
        is_exempt = rule.is_kyvernos and not self._reach.may_match(body, self.namespaces)
        return not is_exempt and rule.scope.may_match(body, self.namespaces)


def runnable(rules: Iterable[Rule]) -> list[Rule]:
    return [each for each in rules if each.body is not None]


def as_requested(resource: Resource) -> Tree:
    """Return an object as admission sees it: with a name and a namespace."""
    own = {"name": resource.name, "namespace": resource.namespace}
    return resource.body | {"metadata": mapping(resource.body, "metadata") | own}


def pod_of(template: PodTemplate, lent: Sequence[str] = ()) -> Tree:
    """Return a template's Pod as a webhook sees it, after its account has lent it `lent`."""
    owner, spec = template.owner, _without_nulls(template.spec)
    metadata = _without_nulls(mapping(template.body, "metadata"))
    metadata |= {"name": owner.name, "namespace": template.namespace}
    if not owner.is_a("Pod"):
        kind = MAKES_PODS_THROUGH.get(owner.kind, owner.kind) if is_workload(owner) else owner.kind
        maker = {"apiVersion": owner.api_version, "kind": kind, "name": owner.name}
        metadata["ownerReferences"] = [maker | {"controller": True, "uid": "owner"}]
        metadata["name"] += "-0"
    policies = {each.name: each.pull_policy for each in template.containers}
    for each in (*mappings(spec, "initContainers"), *mappings(spec, "containers")):
        each.setdefault("imagePullPolicy", policies.get(text(each, "name"), "IfNotPresent"))
    spec["serviceAccountName"] = template.identity.account
    if lent and not template.identity.secrets:
        spec["imagePullSecrets"] = [{"name": each} for each in lent]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _without_nulls(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _without_nulls(value) for key, value in node.items() if value is not None}
    return list(map(_without_nulls, node)) if isinstance(node, list) else node
