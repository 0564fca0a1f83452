"""Sends the input's objects to the API server one by one, and notes what it says of each."""

import contextlib
import re
from collections.abc import Container
from dataclasses import replace

from kindpull._check.resources import Ref, Resource, is_built_in
from kindpull._check.trees import Tree, mapping, mappings, text, with_value, without
from kindpull._check.trial.ledger import Ledger
from kindpull._check.trial.record import Moment, Record, Refusal
from kindpull._check.trial.runnable import PLACEMENT
from kindpull._check.trial.secrets import Secrets
from kindpull._check.workloads import is_workload
from kindpull._cluster.cluster import Cluster
from kindpull._kube.api import Endpoint, Refused, Reply, UnknownKind
from kindpull._kube.applying import await_served
from kindpull._kube.templates import stub

DECIDE_A_PULL = ("Namespace", "ServiceAccount", "Secret")
WEBHOOKS = ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")
_ALWAYS_CREATED = (
    *DECIDE_A_PULL,
    "CustomResourceDefinition",
    "Role",
    "RoleBinding",
    "ClusterRole",
    "ClusterRoleBinding",
)
_NEVER_CREATED = ("ResourceQuota", "LimitRange", "NetworkPolicy", "APIService", *WEBHOOKS)
_UNKNOWN_FIELD = re.compile(r'unknown field "(.+)"')


class Installer:
    """Only what a pull depends on is stored, unless an operator will run and may need the rest.

    The others go through a server-side dry run, which validates, prunes and defaults alike.
    """

    def __init__(
        self, cluster: Cluster, ledger: Ledger, secrets: Secrets, record: Record, *, live: bool
    ) -> None:
        self._api, self._timeout = cluster.api, cluster.settings.timeout
        self._ledger, self._secrets, self._record, self._live = ledger, secrets, record, live
        self._namespaces: set[str] = set()
        self._pending_definitions: list[Tree] = []
        self._defined_groups: set[str] = set()

    def ensure_namespace(self, name: str) -> None:
        if name not in self._namespaces:
            found = self._api.get("v1", "Namespace", name)
            if found is None or "deletionTimestamp" in found["metadata"]:
                self._ledger.put(stub("v1", "Namespace", name))
            # Sooner than the controller manager would. It goes with the namespace.
            with contextlib.suppress(Refused):
                self._api.create(stub("v1", "ServiceAccount", "default", name))
            self._namespaces.add(name)

    def install(self, resource: Resource, moment: Moment) -> Resource:
        """Return the object as the API server understood it, or as written if it refused."""
        if not resource.is_a("CustomResourceDefinition"):
            self.await_definitions()
        try:
            kind = self._api.endpoint(resource.api_version, resource.kind)
        except Refused:
            self._unknown_kind(resource, moment)
            if is_workload(resource):  # its template can still be probed
                with contextlib.suppress(Refused):
                    self.ensure_namespace(resource.namespace)
            return resource
        if not kind.namespaced:
            resource = _cluster_wide(resource)
        try:
            reply = self._send(resource, kind)
        except Refused as error:
            if error.status >= 500 and not _is_about_the_object(error):
                raise
            if not (resource.is_a("Pod") and "service account" in error.message):  # see the probe
                self._record.refusals.append(Refusal(resource, error.message, moment))
            return resource
        fields = filter(None, map(_UNKNOWN_FIELD.fullmatch, reply.warnings))
        self._record.unknown_fields += [(resource, field[1]) for field in fields]
        if not is_workload(resource) or resource.is_a("Pod"):
            return resource  # a pod's admission is left to its probe, at the right moment
        return replace(resource, body=reply.body | {"metadata": resource.body["metadata"]})

    def install_webhooks(self, resource: Resource, served: Container[tuple[str, str]]) -> bool:
        """Keep the hooks whose server really runs. None may block a request if it fails."""
        kept, left_out = [], []
        for hook in mappings(resource.body, "webhooks"):
            service = mapping(hook, "clientConfig", "service")
            if (text(service, "namespace"), text(service, "name")) in served:
                kept.append(hook | {"failurePolicy": "Ignore", "timeoutSeconds": 3})
            else:
                left_out.append(hook)
        if left_out:
            self._left_out(resource)
        if kept:
            with contextlib.suppress(Refused):  # install() has reported it
                self._ledger.put(_cluster_wide(resource).body | {"webhooks": kept})
        return bool(kept)

    def await_definitions(self) -> None:
        while self._pending_definitions:
            await_served(self._api, self._pending_definitions.pop(), self._timeout)

    def _send(self, resource: Resource, kind: Endpoint) -> Reply:
        body = resource.body | {"metadata": mapping(resource.body, "metadata")}
        if kind.namespaced:
            self.ensure_namespace(resource.namespace)
            body = with_value(body, ("metadata", "namespace"), resource.namespace)
        if resource.is_a("Secret"):
            body = self._secrets.honour(body)
        elif resource.is_a("Pod"):
            body["spec"] = without(mapping(body, "spec"), *PLACEMENT)
        elif resource.is_a("APIService"):
            self._left_out(resource)
        elif resource.is_a("CustomResourceDefinition"):
            return self._define(resource, body)
        is_needed = self._live and not (is_workload(resource) or resource.is_a(*_NEVER_CREATED))
        if is_needed or resource.is_a(*_ALWAYS_CREATED):
            return self._ledger.put(body)
        return self._dry_run(body, kind)

    def _define(self, resource: Resource, body: Tree) -> Reply:
        if text(body, "spec", "conversion", "strategy") == "Webhook":
            body = with_value(body, ("spec", "conversion"), {"strategy": "None"})
            self._record.asides["Installed without its conversion webhook"].append(resource.name)
        reply = self._ledger.put(body)
        self._pending_definitions.append(reply.body)
        self._defined_groups.add(reply.body["spec"]["group"])
        return reply

    def _dry_run(self, body: Tree, kind: Endpoint) -> Reply:
        query = {"dryRun": "All", "fieldValidation": "Warn"}
        path = kind.path(body["metadata"].get("namespace"))
        try:
            return self._api.request("POST", path, body, query=query)
        except Refused as error:
            if error.status != 409:
                raise
        if kind.kind == "APIService":  # its name is not free to choose
            return Reply(body)
        # A kept cluster has one of that name, and the answer must be about this one.
        name = f"{body['metadata']['name'][:30].rstrip('-.')}-kindpull-dry-run"
        renamed = with_value(body, ("metadata", "name"), name)
        return self._api.request("POST", path, renamed, query=query)

    def _unknown_kind(self, resource: Resource, moment: Moment) -> None:
        if is_built_in(resource.group) or resource.group in self._defined_groups:
            unknown = UnknownKind(resource.api_version, resource.kind)
            self._record.refusals.append(Refusal(resource, unknown.message, moment))
        else:
            aside = "Skipped, because the input has no CustomResourceDefinition for them"
            self._record.asides[aside].append(str(resource.ref))

    def _left_out(self, resource: Resource) -> None:
        aside = "Left out, because a stand-in cannot answer the API server for them"
        self._record.asides[aside].append(str(resource.ref))


def stored_refs(resource: Resource) -> tuple[Ref, Ref]:
    """The two names under which the ledger may know an object, by whether it has a namespace."""
    return resource.ref, replace(resource.ref, namespace="")


def _cluster_wide(resource: Resource) -> Resource:
    metadata = without(mapping(resource.body, "metadata"), "namespace")
    return Resource(resource.body | {"metadata": metadata}, resource.origin, "")


def _is_about_the_object(error: Refused) -> bool:
    return any(sign in error.message for sign in ("too large", "larger than max", "webhook"))
