"""Which objects a policy may match. A condition that is not read here is taken to hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from kindpull._objects.labels import Namespaces, selects
from kindpull._objects.trees import Tree, dig, mapping, mappings, strings, text

_READ = {"kinds", "namespaces", "selector", "namespaceSelector", "operations"}
_COMPARISON = re.compile(r"""object\.metadata\.(name|namespace)\s*==\s*["']([\w.-]+)["']""")
_VARIABLE = re.compile(r"\{\{.*\}\}", re.DOTALL)


@dataclass(frozen=True)
class Filter:
    """Each field that is given must hold. Kinds and namespaces are globs."""

    kinds: Sequence[str] = ()
    """Kinds, or the plural names of their resources."""
    namespaces: Sequence[str] = ()
    selector: Tree | None = None
    namespace_selector: Tree | None = None
    operations: Sequence[str] = ()
    names: Sequence[str] = ()
    """A pod's name is known only once it has been made, so any pod may have one of these."""

    def holds(self, body: Tree, namespaces: Namespaces) -> bool:
        kind, namespace = text(body, "kind"), namespace_of(body)
        plural = re.sub("y$", "ie", re.sub("s$", "se", kind.lower())) + "s"
        return (
            _is_among(self.kinds, kind, plural)
            and _is_among(self.namespaces, namespace)
            and (kind == "Pod" or _is_among(self.names, text(body, "metadata", "name")))
            and _is_among(self.operations, "CREATE")
            and _may_select(self.selector, mapping(body, "metadata", "labels"))
            and _may_select(self.namespace_selector, namespaces.get(namespace, {}))
        )


@dataclass(frozen=True)
class Scope:
    required: Sequence[Sequence[Filter]] = ()
    """One filter of each group must hold."""
    excluded: Sequence[Filter] = ()

    def may_match(self, body: Tree, namespaces: Namespaces) -> bool:
        is_in = all(any(each.holds(body, namespaces) for each in one) for one in self.required)
        return is_in and not any(each.holds(body, namespaces) for each in self.excluded)

    def within(self, namespace: str) -> "Scope":
        return Scope([*self.required, [Filter(namespaces=[namespace])]], self.excluded)


def namespace_of(body: Tree) -> str:
    """To a policy, a Namespace lies in itself."""
    return text(body, "metadata", "name" if body.get("kind") == "Namespace" else "namespace")


def words(tree: object, *path: str) -> list[str]:
    """Return the text at a path, whether it is one string or a list of them."""
    return [value for _, value in strings(dig(tree, *path))]


def as_glob(written: str) -> str:
    """Let Kyverno's variables stand for anything."""
    return _VARIABLE.sub("*", written)


def of_kyverno_rule(rule: Tree) -> Scope:
    if targets := mappings(rule, "mutate", "targets"):
        places = ((words(t, "kind"), map(as_glob, words(t, "namespace"))) for t in targets)
        return Scope([[Filter(kinds, list(filter(None, own))) for kinds, own in places]])
    match, exclude = mapping(rule, "match"), mapping(rule, "exclude")
    groups = [[each] for each in mappings(match, "all")] or [mappings(match, "any") or [match]]
    only = mappings(exclude, "all") if len(mappings(exclude, "all")) == 1 else []
    return Scope(
        [list(map(_kyverno_filter, each)) for each in groups],
        [_kyverno_filter(e) for e in mappings(exclude, "any") or only or [exclude] if _is_read(e)],
    )


def of_constraints(constraints: Tree, key: str = "resourceRules") -> Scope:
    """Read the `matchConstraints` of Kubernetes' own policies, which other projects share."""
    selectors = Filter(
        selector=mapping(constraints, "objectSelector"),
        namespace_selector=mapping(constraints, "namespaceSelector"),
    )
    rules = [
        Filter(words(each, "resources"), operations=words(each, "operations"))
        for each in mappings(constraints, key)
    ]
    return Scope([[selectors], rules])


def of_an_admission_policy(spec: Tree) -> Scope:
    """Of its `matchConditions`, those are read that only compare a name or a namespace."""
    conditions = (text(each, "expression").strip() for each in mappings(spec, "matchConditions"))
    compared = [
        [Filter(names=[found[2]]) if found[1] == "name" else Filter(namespaces=[found[2]])]
        for found in filter(None, map(_COMPARISON.fullmatch, conditions))
    ]
    return Scope([*of_constraints(mapping(spec, "matchConstraints")).required, *compared])


def of_gatekeeper(spec: Tree) -> Scope:
    match = mapping(spec, "match")
    own = Filter(
        namespaces=words(match, "namespaces"),
        selector=mapping(match, "labelSelector"),
        namespace_selector=mapping(match, "namespaceSelector"),
    )
    lists = (mappings(spec, "applyTo"), mappings(match, "kinds"))
    return Scope(
        [[own], *([Filter(words(each, "kinds")) for each in one] for one in lists if one)],
        [Filter(namespaces=[each]) for each in words(match, "excludedNamespaces")],
    )


def _kyverno_filter(entry: Tree) -> Filter:
    """A kind may follow its group and version. A subresource stays on it, and matches nothing."""
    resources = mapping(entry, "resources")
    kinds = (re.sub(r"^([a-z*][^/]*/)+", "", each) for each in words(resources, "kinds"))
    return Filter(
        [each.removesuffix("/*") for each in kinds],
        words(resources, "namespaces"),
        mapping(resources, "selector"),
        mapping(resources, "namespaceSelector"),
        words(resources, "operations"),
    )


def _is_read(entry: Tree) -> bool:
    """Tell whether a filter says all that an exclusion does."""
    resources = mapping(entry, "resources")
    selectors = [resources.get("selector"), resources.get("namespaceSelector")]
    is_plain = entry.keys() == {"resources"} and resources.keys() <= _READ
    return is_plain and any(resources.values()) and not _has_a_wildcard(selectors)


def _is_among(globs: Sequence[str], *names: str) -> bool:
    return not globs or any(fnmatchcase(name, glob) for glob in globs for name in names)


def _may_select(selector: Tree | None, labels: Tree) -> bool:
    return not selector or _has_a_wildcard(selector) or selects(selector, labels)


def _has_a_wildcard(selector: object) -> bool:
    return bool(re.search(r"[*?]", repr(selector)))
