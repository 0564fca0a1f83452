"""Tells operators from other workloads by asking what their ServiceAccounts may create."""

import functools

from kindpull._kube.api import Api
from kindpull._objects.pods import (
    WORKLOAD_API_VERSIONS,
    PodTemplate,
    mounts_a_token,
    user_and_groups,
)
from kindpull._objects.resources import stub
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
        account = template.namespace, template.identity.account
        if account not in self._known:
            self._known[account] = self._ask(*account)
        return self._known[account]

    def may_create(self, template: PodTemplate) -> tuple[str, ...]:
        return tuple(sorted({kind for kind, _ in self.rights(template)}))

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
            for kind in WORKLOAD_API_VERSIONS
            if self._is_allowed(user, groups, kind, scope)
        )

    def _is_allowed(self, user: str, groups: list[str], kind: str, namespace: str) -> bool:
        wanted = {
            "verb": "create",
            "group": WORKLOAD_API_VERSIONS[kind].rpartition("/")[0],
            "resource": self._api.endpoint(WORKLOAD_API_VERSIONS[kind], kind).plural,
            "namespace": namespace,
        }
        spec = {"user": user, "groups": groups, "resourceAttributes": wanted}
        review = stub("authorization.k8s.io/v1", "SubjectAccessReview", "", spec=spec)
        return bool(self._api.create(review).body["status"]["allowed"])
