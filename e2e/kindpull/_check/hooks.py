"""The order in which Helm creates a release's objects and runs its hooks."""

from collections.abc import Iterable

from kindpull._check.resources import Resource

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
    return sorted(hooks, key=lambda hook: (_weight(hook), hook.name, _kind_rank(hook)))


def is_deleted_on_success(hook: Resource) -> bool:
    policies = _words(hook, "helm.sh/hook-delete-policy")
    return "hook-succeeded" in policies and not hook.is_a("CustomResourceDefinition")


def outlives_release(resource: Resource) -> bool:
    return "keep" in _words(resource, "helm.sh/resource-policy")


def _words(resource: Resource, annotation: str) -> list[str]:
    return [word.strip().lower() for word in resource.annotation(annotation).split(",")]


def _weight(hook: Resource) -> int:
    try:
        return int(hook.annotation("helm.sh/hook-weight"))
    except ValueError:
        return 0


def _kind_rank(resource: Resource) -> int:
    return _KINDS.index(resource.kind) if resource.is_a(*_KINDS) else len(_KINDS)
