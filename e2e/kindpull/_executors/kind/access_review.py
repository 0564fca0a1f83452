"""Tells operators from other workloads by asking what their ServiceAccounts may create."""

import contextlib
import functools

from kindpull._kube.api import Api, Endpoint, Refused
from kindpull._objects.pods import (
    WORKLOAD_API_VERSIONS,
    PodTemplate,
    mounts_a_token,
    user_and_groups,
)
from kindpull._objects.resources import Resource, stub
from kindpull._objects.trees import Tree, mappings

_RBAC = "rbac.authorization.k8s.io/v1"

Rights = frozenset[tuple[str, str]]
"""Kinds of workload, each with a namespace in which it may be created, or "" for any."""


class AccessReviews:
    """It asks about each account once, so make a new one after a change."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._known: dict[tuple[str, str], Rights] = {}

    def rights(self, template: PodTemplate) -> Rights:
        if not mounts_a_token(template.spec):
            return frozenset()
        account = template.runs_as
        if account not in self._known:
            self._known[account] = self._ask(*account)
        return self._known[account]

    def may_create(self, template: PodTemplate) -> tuple[str, ...]:
        return tuple(sorted({kind for kind, _ in self.rights(template)}))

    def may_watch(self, template: PodTemplate, resource: Resource) -> bool:
        user, groups = user_and_groups(*template.runs_as)
        with contextlib.suppress(Refused):  # nothing defines it
            kind = self._api.endpoint(resource.api_version, resource.kind)
            return self._is_allowed(user, groups, "watch", kind, resource.namespace)
        return False

    @functools.cached_property
    def _bindings(self) -> list[tuple[str, Tree]]:
        return [
            (binding["metadata"].get("namespace", ""), subject)
            for kind in ("ClusterRoleBinding", "RoleBinding")
            for binding in self._api.items(_RBAC, kind)
            if "kubernetes.io/bootstrapping" not in binding["metadata"].get("labels", {})
            for subject in mappings(binding, "subjects")
        ]

    def _ask(self, namespace: str, name: str) -> Rights:
        user, groups = user_and_groups(namespace, name)
        scopes = {
            scope
            for scope, subject in self._bindings
            if subject["name"] in (user, *groups)
            or (subject["name"], subject.get("namespace") or scope) == (name, namespace)
        }
        return frozenset(
            (kind, scope)
            for scope in scopes
            for kind, version in WORKLOAD_API_VERSIONS.items()
            if self._is_allowed(user, groups, "create", self._api.endpoint(version, kind), scope)
        )

    def _is_allowed(
        self, user: str, groups: list[str], verb: str, kind: Endpoint, namespace: str
    ) -> bool:
        wanted = {
            "verb": verb,
            "group": kind.api_version.rpartition("/")[0],
            "resource": kind.plural,
            "namespace": namespace,
        }
        spec = {"user": user, "groups": groups, "resourceAttributes": wanted}
        review = stub("authorization.k8s.io/v1", "SubjectAccessReview", "", spec=spec)
        return bool(self._api.create(review).body["status"]["allowed"])
