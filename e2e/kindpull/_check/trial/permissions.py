"""Tells operators from other workloads by asking what their ServiceAccounts may create."""

from kindpull._check.resources import Resource
from kindpull._check.trees import mappings, walk
from kindpull._check.workloads import API_VERSIONS, pod_spec, service_account
from kindpull._kube.api import Api
from kindpull._kube.templates import stub

_RBAC = "rbac.authorization.k8s.io/v1"

Rights = frozenset[tuple[str, str]]
"""Kinds of workload, each with a namespace in which it may be created, or "" for any."""


class Permissions:
    """As they are when this is made."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._known: dict[tuple[str, str], Rights] = {}
        self._bindings = [
            (binding["metadata"].get("namespace", ""), subject)
            for kind in ("ClusterRoleBinding", "RoleBinding")
            for binding in api.items(_RBAC, kind)
            if "kubernetes.io/bootstrapping" not in binding["metadata"].get("labels", {})
            for subject in mappings(binding, "subjects")
        ]

    def rights(self, workload: Resource) -> Rights:
        spec = pod_spec(workload)
        mounts_a_token = spec.get("automountServiceAccountToken") is not False or any(
            path[-1:] == ("serviceAccountToken",) for path, _ in walk(spec.get("volumes"))
        )
        account = workload.namespace, service_account(spec)
        if mounts_a_token and account not in self._known:
            self._known[account] = self._ask(*account)
        return self._known[account] if mounts_a_token else frozenset()

    def _ask(self, namespace: str, name: str) -> Rights:
        user = f"system:serviceaccount:{namespace}:{name}"
        groups = ["system:serviceaccounts", f"system:serviceaccounts:{namespace}"]
        groups.append("system:authenticated")
        scopes = {
            scope
            for scope, subject in self._bindings
            if subject["name"] in (user, *groups)
            or (subject["name"], subject.get("namespace") or scope) == (name, namespace)
        }
        return frozenset(
            (kind, scope)
            for scope in scopes
            for kind in API_VERSIONS
            if self._may_create(user, groups, kind, scope)
        )

    def _may_create(self, user: str, groups: list[str], kind: str, namespace: str) -> bool:
        wanted = {
            "verb": "create",
            "group": API_VERSIONS[kind].rpartition("/")[0],
            "resource": self._api.endpoint(API_VERSIONS[kind], kind).plural,
            "namespace": namespace,
        }
        spec = {"user": user, "groups": groups, "resourceAttributes": wanted}
        review = stub("authorization.k8s.io/v1", "SubjectAccessReview", "", spec=spec)
        return bool(self._api.create(review).body["status"]["allowed"])
