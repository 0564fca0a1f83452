"""The order in which Helm creates a release's objects and runs its hooks."""

import re
from collections.abc import Iterable

from kindpull._objects.resources import Resource
from kindpull._objects.trees import mapping, text

# Helm's order, as far as it can matter here. Custom resources and other kinds come last.
_KINDS = (
    "PriorityClass",
    "Namespace",
    "ServiceAccount",
    "Secret",
    "ConfigMap",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleBinding",
    "Role",
    "RoleBinding",
    "Service",
    "DaemonSet",
    "Pod",
    "ReplicationController",
    "ReplicaSet",
    "Deployment",
    "StatefulSet",
    "Job",
    "CronJob",
)
WEIGHT = "helm.sh/hook-weight"
_DELETE_POLICY = "helm.sh/hook-delete-policy"
_EVENTS = {
    *(
        f"{when}-{what}"
        for when in ("pre", "post")
        for what in ("install", "upgrade", "rollback", "delete")
    ),
    "test",
}


def events(resource: Resource) -> tuple[str, ...]:
    """The points of a release's life at which this hook runs. Other objects have none."""
    if not resource.annotation("helm.sh/hook"):
        return ()
    named = (word.replace("test-success", "test") for word in _words(resource, "helm.sh/hook"))
    return tuple(dict.fromkeys(word for word in named if word in _EVENTS))


def in_install_order(resources: Iterable[Resource]) -> list[Resource]:
    """The objects that are not hooks."""
    return by_kind(each for each in resources if not events(each))


def by_kind(resources: Iterable[Resource]) -> list[Resource]:
    return sorted(resources, key=_kind_rank)


def hooks_for(event: str, resources: Iterable[Resource]) -> list[Resource]:
    """Helm creates these one at a time, and lets each Job or Pod finish before the next."""
    hooks = (each for each in resources if event in events(each))
    return sorted(
        hooks,
        key=lambda hook: (_weight(hook), text(hook.body, "metadata", "name"), _kind_rank(hook)),
    )


def is_deleted_before_creation(hook: Resource) -> bool:
    return "before-hook-creation" in _delete_policies(hook)


def is_deleted_on_success(hook: Resource) -> bool:
    return "hook-succeeded" in _delete_policies(hook)


def _delete_policies(hook: Resource) -> list[str]:
    if hook.is_a("CustomResourceDefinition"):
        return []
    has_any = _DELETE_POLICY in mapping(hook.body, "metadata", "annotations")
    return _words(hook, _DELETE_POLICY) if has_any else ["before-hook-creation"]


def outlives_release(resource: Resource) -> bool:
    return "keep" in _words(resource, "helm.sh/resource-policy")


def _words(resource: Resource, annotation: str) -> list[str]:
    return [word.strip().lower() for word in resource.annotation(annotation).split(",")]


def _weight(hook: Resource) -> int:
    return first_number(hook, WEIGHT)


def first_number(resource: Resource, *annotations: str) -> int:
    """What Go's Atoi cannot read, such as a number with a space, is passed over. With none, 0."""
    written = map(resource.annotation, annotations)
    return next((int(each) for each in written if re.fullmatch(r"[-+]?[0-9]{1,18}", each)), 0)


def _kind_rank(resource: Resource) -> int:
    return _KINDS.index(resource.kind) if resource.is_a(*_KINDS) else len(_KINDS)
