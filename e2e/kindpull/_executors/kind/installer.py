"""Sends the input's objects to the API server one by one, and notes what it says of each."""

import contextlib
import re
from collections.abc import Hashable, Iterator
from dataclasses import replace

from kindpull._analysis.admission import admit
from kindpull._analysis.notes import Note, Topic
from kindpull._analysis.outcomes import Obstacle, Outcome, Rejection, Unadmitted, UnknownField
from kindpull._executors.kind.foreign_logins import ForeignLogins
from kindpull._executors.kind.logins import RegistryLogins
from kindpull._executors.kind.runnable import PLACEMENT, without_image_volumes
from kindpull._executors.kind.webhooks import WEBHOOKS
from kindpull._executors.kind.writer import ObjectWriter
from kindpull._executors.steps import STORED
from kindpull._executors.unserved import unserved
from kindpull._host.waiting import NotYet, WaitTimeout, wait_for
from kindpull._kube.api import Api, Endpoint, Refused, Reply
from kindpull._kube.applying import await_served, dry_run
from kindpull._objects.pods import TEMPLATE_PATHS, PodTemplate, is_workload, pod_spec
from kindpull._objects.resources import (
    Resource,
    is_built_in,
    is_dns_label,
    is_dns_subdomain,
    stub,
)
from kindpull._objects.trees import Tree, mapping, text, with_value, without

_NEVER_CREATED = ("ResourceQuota", "LimitRange", "NetworkPolicy", "APIService", *WEBHOOKS)
_NO_ANSWER = "failed calling webhook"
_UNKNOWN_FIELD = re.compile(r'unknown field "(.+)"')


class Installer:
    """Only what a pull depends on is stored, unless an operator will run and may need the rest.

    The others go through a server-side dry run, which validates, prunes and defaults alike.
    """

    def __init__(
        self,
        api: Api,
        writer: ObjectWriter,
        logins: RegistryLogins,
        foreign: ForeignLogins,
        timeout: float,
        *,
        live: bool,
    ) -> None:
        self._api, self._writer, self._logins, self._foreign = api, writer, logins, foreign
        self._timeout, self._live = timeout, live
        self._patience = timeout if live else 0
        self._namespaces: set[str] = set()
        self._pending_definitions: list[Tree] = []
        self._defined_groups: set[str] = set()
        self._undefined: dict[Hashable, Resource] = {}
        """Custom resources whose definition an operator may yet create."""

    def ensure_namespace(self, name: str) -> None:
        if name not in self._namespaces:
            found = self._api.get("v1", "Namespace", name) if is_dns_label(name) else None
            if found is None or "deletionTimestamp" in found["metadata"]:
                self._writer.put(stub("v1", "Namespace", name))
            else:
                self._foreign.set_aside(name)
            # Sooner than the controller manager would. It goes with the namespace.
            with contextlib.suppress(Refused):
                self._api.create(stub("v1", "ServiceAccount", "default", name))
            self._namespaces.add(name)

    def install(self, resource: Resource) -> Iterator[Outcome]:
        if not resource.is_a("CustomResourceDefinition"):
            self.await_definitions()
        try:
            kind = self._api.endpoint(resource.api_version, resource.kind)
        except Refused:
            if self._live and not is_built_in(resource.group):
                self._undefined[resource.id] = resource
            else:
                yield unserved(resource, self._defined_groups)
            return
        self._undefined.pop(resource.id, None)
        placed = resource if kind.namespaced else resource.cluster_wide()
        if resource.is_a("APIService"):
            yield Note(Topic.NO_SERVER, str(resource.ref))
        if _has_conversion_webhook(resource):
            yield Note(Topic.NO_CONVERSION, resource.name)
        try:
            reply = self._send_patiently(placed, kind)
        except WaitTimeout as error:
            if _NO_ANSWER not in error.last_seen:
                raise
            self._patience = 0
            yield Unadmitted(placed, error.last_seen)
            return
        except Refused as error:
            if error.status >= 500 and not _is_about_the_object(error):
                raise
            yield Rejection(placed, error.message)
            return
        fields = filter(None, map(_UNKNOWN_FIELD.fullmatch, reply.warnings))
        yield from (UnknownField(placed, field[1]) for field in fields)

    def install_newly_defined(self, outcomes: list[Outcome]) -> bool:
        """Say whether there were any."""
        waiting = list(self._undefined.values())
        outcomes += [outcome for each in waiting for outcome in self.install(each)]
        return len(self._undefined) < len(waiting)

    def still_undefined(self) -> list[Outcome]:
        return [unserved(each, self._defined_groups) for each in self._undefined.values()]

    def await_definitions(self) -> None:
        while self._pending_definitions:
            await_served(self._api, self._pending_definitions.pop(), self._timeout)

    def _send_patiently(self, resource: Resource, kind: Endpoint) -> Reply:
        """A webhook that an operator has registered may be refusing all while it starts."""

        def attempt() -> Reply:
            try:
                return self._send(resource, kind)
            except Refused as error:
                if _NO_ANSWER in error.message:
                    raise NotYet(error.message) from None
                raise

        return wait_for(
            f"{resource.ref} to be admitted", attempt, timeout=self._patience, interval=1
        )

    def _send(self, resource: Resource, kind: Endpoint) -> Reply:
        body = resource.body | {"metadata": mapping(resource.body, "metadata")}
        if kind.namespaced:
            self.ensure_namespace(resource.namespace)
            body = with_value(body, ("metadata", "namespace"), resource.namespace)
        if resource.is_a("Secret"):
            body = self._logins.accept_those_of(body)
        elif resource.is_a("Pod"):
            body["spec"] = self._admissible(PodTemplate.of(resource))
        elif resource.is_a("CustomResourceDefinition"):
            return self._define(resource, body)
        if is_workload(resource) and (spec := pod_spec(replace(resource, body=body))):
            where = (*TEMPLATE_PATHS[resource.kind], "spec")
            body = with_value(body, where, without_image_volumes(spec))
        is_needed = self._live and not (is_workload(resource) or resource.is_a(*_NEVER_CREATED))
        if is_needed or resource.is_a(*STORED):
            return self._writer.put(body)
        return dry_run(self._api, body)

    def _admissible(self, pod: PodTemplate) -> Tree:
        """A refusal for its ServiceAccount would hide other faults, and its probe reports that."""
        name, account = pod.identity.account, None
        if is_dns_subdomain(name):
            account = self._api.get("v1", "ServiceAccount", name, pod.namespace)
        is_refused = isinstance(admit(pod.identity, account), Obstacle)
        return without(pod.spec, *PLACEMENT, *("serviceAccountName", "serviceAccount") * is_refused)

    def _define(self, resource: Resource, body: Tree) -> Reply:
        if _has_conversion_webhook(resource):
            body = with_value(body, ("spec", "conversion"), {"strategy": "None"})
        reply = self._writer.put(body)
        self._pending_definitions.append(reply.body)
        self._defined_groups.add(reply.body["spec"]["group"])
        return reply


def _has_conversion_webhook(resource: Resource) -> bool:
    strategy = text(resource.body, "spec", "conversion", "strategy")
    return resource.is_a("CustomResourceDefinition") and strategy == "Webhook"


def _is_about_the_object(error: Refused) -> bool:
    return any(sign in error.message for sign in ("too large", "larger than max", "webhook"))
