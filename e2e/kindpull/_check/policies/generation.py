"""The Secrets and ServiceAccounts that Kyverno generates in a release's namespaces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from kindpull._check.policies.engine import Engine, as_requested, pod_of, runnable
from kindpull._objects.inventory import Inventory
from kindpull._objects.labels import selects
from kindpull._objects.managed_secrets import (
    assumed_login,
    has_assumed_content,
    is_maker,
    makers_of,
    ordered_as,
)
from kindpull._objects.policies.kyverno_rules import SOURCE
from kindpull._objects.policies.rule import ANY_SECRET, Rule
from kindpull._objects.policies.scopes import namespace_of
from kindpull._objects.pull_secrets import DATA_KEYS, SecretName
from kindpull._objects.resources import Resource, stub
from kindpull._objects.trees import Tree, mapping, text, without


@dataclass(frozen=True)
class Unsure:
    """Secrets that a policy may or may not make. The namespace and the name are globs."""

    namespace: str
    name: str
    why: str

    def covers(self, secret: SecretName) -> bool:
        return fnmatchcase(secret.namespace, self.namespace) and fnmatchcase(secret.name, self.name)


@dataclass
class Generation:
    engine: Engine
    inventory: Inventory
    sources: Sequence[Resource]
    """The objects of the cluster, which a rule may clone or be set off by."""
    made: list[Resource] = field(default_factory=list)
    unsure: list[Unsure] = field(default_factory=list)

    def requests(self) -> list[Tree]:
        return [body for body, rules in self._triggers() if runnable(rules)]

    def run(self) -> None:
        answers = iter(self.engine.ask(self.requests()))
        for body, rules in self._triggers():
            answer = next(answers) if runnable(rules) else None
            for rule in rules:
                why = answer.failure(rule) if answer and rule.body else rule.doubt
                if why:
                    where = namespace_of(body) if body["kind"] == "Namespace" else "*"
                    self.unsure.append(Unsure(where, rule.makes or "", why))
            for name, made in answer.made if answer else ():
                own = next((each for each in rules if each.policy.name == name), None)
                if own and namespace_of(made) in self.engine.namespaces:
                    self.made += self._objects(own.policy, made)

    def _triggers(self) -> Iterator[tuple[Tree, list[Rule]]]:
        """The namespace `default` is older than any policy, unless the input writes it again."""
        engine, rules = self.engine, list(filter(self._matters, self.engine.generating))
        if not rules:
            return
        is_new = any(each.is_a("Namespace") and each.name == "default" for each in self.sources)
        bodies = [as_requested(r) for r in self.sources if not r.is_a("Namespace", "Pod")]
        bodies += map(pod_of, self.inventory.templates)
        bodies += map(engine.namespace, engine.namespaces)
        for body in bodies:
            is_old = body["kind"] == "Namespace" and namespace_of(body) == "default" and not is_new
            if own := engine.matching((r for r in rules if r.reaches_existing or not is_old), body):
                yield body, own

    def _matters(self, rule: Rule) -> bool:
        name = rule.makes or "*"
        return "*" in name or self._is_wanted(name)

    def _is_wanted(self, name: str) -> bool:
        """Tell whether a pod or an account lists a secret, or a policy may have it do so."""
        adding = (*self.engine.mutating, *(r for r in self.engine.generating if not r.makes))
        listed = Inventory([each for each in self.sources if each.is_a("ServiceAccount")])
        is_listed = name in self.inventory.listed_secrets | listed.listed_secrets
        return is_listed or any(name in repr(r.body) or "{{" in repr(r.body) for r in adding)

    def _objects(self, policy: Resource, body: Tree) -> Iterator[Resource]:
        origin = replace(policy.origin, made_by=str(policy.ref))
        made = Resource(body, origin, "")
        for each in self._clones(made) if SOURCE in body else [body]:
            one = ordered_as(policy, replace(made, body=each))
            if one.is_a("Secret", "ServiceAccount") or is_maker(one):
                yield one

    def _clones(self, empty: Resource) -> Iterator[Tree]:
        """A source that the input lacks is assumed, unless the input has one of its name."""
        wanted = mapping(empty.body, SOURCE)
        name, namespace = text(wanted, "name"), text(wanted, "namespace")
        alike = [r for r in self.sources if r.kind == empty.kind and name in ("", r.name)]
        found = [
            each
            for each in alike
            if each.namespace == namespace
            and selects(mapping(wanted, "selector"), mapping(each.body, "metadata", "labels"))
        ]
        images = [c.image for each in self.inventory.templates for c in each.containers]
        for each in found:
            head = stub("v1", each.kind, empty.name if name else each.name, empty.namespace)
            content = without(each.body, "metadata")
            if has_assumed_content(each) and (kind := text(content, "type")) in DATA_KEYS:
                content |= assumed_login(images, kind)
            yield head | content
        if found or (name and (alike or makers_of(name, self.sources))):
            return
        if name and empty.is_a("Secret"):
            if self._is_wanted(empty.name):
                yield stub("v1", "Secret", empty.name, empty.namespace) | assumed_login(images)
        elif all(each.namespace != namespace for each in alike):
            why = f'{empty.origin.made_by} clones from "{namespace}" what the input lacks'
            self.unsure.append(Unsure(empty.namespace, ANY_SECRET * empty.is_a("Secret"), why))
