"""Which kinds of workload a ServiceAccount may create, from roles and their bindings."""

import functools
from collections.abc import Iterable, Iterator

from kindpull._objects.labels import selects
from kindpull._objects.pods import (
    WORKLOAD_API_VERSIONS,
    PodTemplate,
    mounts_a_token,
    user_and_groups,
)
from kindpull._objects.trees import Tree, mapping, mappings, text


class Rbac:
    """As they are when this is made."""

    def __init__(self, objects: Iterable[Tree], default_roles: Iterable[Tree]) -> None:
        self._roles = {("", each["metadata"]["name"]): each for each in default_roles}
        self._bound: dict[str, list[tuple[str, str]]] = {}
        for each in objects:
            namespace = text(each, "metadata", "namespace")
            if each["kind"] in ("Role", "ClusterRole"):
                self._roles[namespace, each["metadata"]["name"]] = each
            elif each["kind"] in ("RoleBinding", "ClusterRoleBinding"):
                is_local = text(each, "roleRef", "kind") == "Role"
                role = namespace if is_local else "", text(each, "roleRef", "name")
                for subject in mappings(each, "subjects"):
                    self._bound.setdefault(_subject_name(subject, namespace), []).append(role)
        self._kinds_for = functools.cache(self._creatable_kinds)

    def may_create(self, template: PodTemplate) -> tuple[str, ...]:
        if not mounts_a_token(template.spec):
            return ()
        return self._kinds_for(*template.runs_as)

    def _creatable_kinds(self, namespace: str, account: str) -> tuple[str, ...]:
        user, groups = user_and_groups(namespace, account)
        roles = {role for name in (user, *groups) for role in self._bound.get(name, ())}
        rules = [rule for role in self._with_aggregated(roles) for rule in mappings(role, "rules")]
        kinds = sorted(WORKLOAD_API_VERSIONS)
        return tuple(kind for kind in kinds if any(_allows_creating(rule, kind) for rule in rules))

    def _with_aggregated(self, names: Iterable[tuple[str, str]]) -> Iterator[Tree]:
        found = [name for name in names if name in self._roles]
        for name in found:  # it grows by the roles that each one gathers
            selectors = mappings(self._roles[name], "aggregationRule", "clusterRoleSelectors")
            if not selectors:
                yield self._roles[name]
            found += [
                other
                for other, role in (self._roles.items() if selectors else ())
                if not other[0] and other not in found
                if any(selects(each, mapping(role, "metadata", "labels")) for each in selectors)
            ]


def _subject_name(subject: Tree, default_namespace: str) -> str:
    if subject.get("kind") != "ServiceAccount":
        return text(subject, "name")
    namespace = text(subject, "namespace") or default_namespace
    return user_and_groups(namespace, text(subject, "name"))[0]


def _allows_creating(rule: Tree, kind: str) -> bool:
    """A rule for named objects never allows a create, which comes with no name."""
    wanted = {
        "verbs": "create",
        "apiGroups": WORKLOAD_API_VERSIONS[kind].rpartition("/")[0],
        "resources": f"{kind.lower()}s",
    }
    return not rule.get("resourceNames") and all(
        {word, "*"} & set(rule.get(key) or ()) for key, word in wanted.items()
    )
