"""Installs the webhooks whose servers really run, and waits until those answer."""

import contextlib
import re
import secrets
from collections.abc import Callable, Hashable, Iterator

import yaml

from kindpull._analysis.notes import Note, Topic
from kindpull._executors.kind.operators import Operators
from kindpull._executors.kind.probe_pods import PROBE_LABEL
from kindpull._executors.kind.undo_log import ref_of
from kindpull._executors.kind.writer import ObjectWriter
from kindpull._host.folders import data_path
from kindpull._host.waiting import NotYet, WaitTimeout, wait_for
from kindpull._kube import templates
from kindpull._kube.api import Api, Object, Refused
from kindpull._objects.resources import Resource, is_built_in
from kindpull._objects.trees import Tree, mapping, mappings, strings, text, with_value

ADMISSION = "admissionregistration.k8s.io/v1"
MUTATING = "MutatingWebhookConfiguration"
WEBHOOKS = (MUTATING, "ValidatingWebhookConfiguration")

_NOT_A_PROBE = {"key": PROBE_LABEL, "operator": "DoesNotExist"}
_CANARY_LABEL = "kindpull.dev/canary"
_ANSWERED = re.compile(
    r"passed\.kindpull\.dev|denied the request|invalid webhook response|stream error|: EOF"
    r"|the server (rejected|responded|could not find|does not allow)|an error on the server"
)
"""A server may well refuse a pod, or choke on it, if it was written for another kind."""
_VALIDATING_SECONDS = 30


class Webhooks:
    def __init__(
        self,
        api: Api,
        writer: ObjectWriter,
        operators: Operators,
        authority_for: Callable[[str, str], str],
        is_new: Callable[[Object], bool],
        timeout: float,
    ) -> None:
        self._api, self._writer, self._operators = api, writer, operators
        self._authority_for, self._is_new, self._timeout = authority_for, is_new, timeout
        self._awaited: set[Hashable] = set()

    def install(self, resource: Resource) -> Iterator[Note]:
        """None may block a request if it fails."""
        written = mappings(resource.body, "webhooks")
        kept = [self._adapted(each) for each in written if self._server_of(each)]
        if kept:
            with contextlib.suppress(Refused):  # its dry run has been reported
                self._writer.put(resource.cluster_wide().body | {"webhooks": kept})
        if len(kept) < len(written):
            yield Note(Topic.NO_SERVER, str(resource.ref))

    def await_answers(self) -> Iterator[Note]:
        """Of those on the cluster now, since a server may register its own."""
        for configuration in (item for k in WEBHOOKS for item in self._api.items(ADMISSION, k)):
            hooks = mappings(configuration, "webhooks")
            served = {_service(hook): hook for hook in hooks if self._server_of(hook)}
            for hook in served.values():
                yield from self._await_answer(configuration, hook)
            if self._is_new(configuration):
                self._exempt_probes(configuration)

    def _adapted(self, hook: Tree) -> Tree:
        if authority := self._authority_for(*_service(hook)):
            hook = with_value(hook, ("clientConfig", "caBundle"), authority)
        return hook | {"failurePolicy": "Ignore"}

    def _server_of(self, hook: Tree) -> Hashable:
        return self._operators.server_of(*_service(hook))

    def _await_answer(self, configuration: Object, hook: Tree) -> Iterator[Note]:
        server, is_mutating = self._server_of(hook), configuration["kind"] == MUTATING
        key = ref_of(configuration), _service(hook), self._operators.pods_of(server)
        if key in self._awaited:
            return
        limit = self._timeout if is_mutating else min(self._timeout, _VALIDATING_SECONDS)
        try:
            is_up = wait_for(
                "a webhook", lambda: self._ask(configuration, hook), timeout=limit, interval=0.5
            )
            problem = ""
        except WaitTimeout as error:
            is_up, problem = False, error.last_seen
        self._awaited.add(key)
        if not is_up and is_mutating:
            self._operators.blame(server, hook["name"], problem)
        if not is_up:
            self._writer.delete([ref_of(configuration)])
            yield from [Note(Topic.NO_ANSWER, hook["name"])] * (not is_mutating)

    def _ask(self, configuration: Object, hook: Tree) -> bool:
        """False if its server has failed. Its caBundle may be filled in at any moment."""
        if self._operators.has_failed(self._server_of(hook)):
            return False
        live = mappings(self._api.current(configuration), "webhooks")
        current = next((each for each in live if each["name"] == hook["name"]), hook)
        said = self._canary(current["clientConfig"])
        if not _ANSWERED.search(said):
            raise NotYet(re.sub(r'.*failed to call webhook: (Post "[^"]*": )?', "", said))
        return True

    def _canary(self, client: Tree) -> str:
        """What the API server says of a pod that only this server is asked about."""
        labels = {_CANARY_LABEL: secrets.token_hex(4)}
        canary = yaml.safe_load(data_path("manifests/check/canary.yaml").read_text())
        canary["webhooks"][0]["clientConfig"] = client
        for each in canary["webhooks"]:
            each["objectSelector"] = {"matchLabels": labels}
        pod = templates.pod("kindpull-canary", [templates.container("main", "canary:1")], ())
        pod["metadata"]["labels"] = labels

        def attempt() -> str:
            try:
                path = "/api/v1/namespaces/default/pods"
                self._api.request("POST", path, pod, query={"dryRun": "All"})
            except Refused as error:
                if ".kindpull.dev" in error.message:
                    return error.message
            raise NotYet("the API server has not called it")

        stored = self._writer.put(canary).body
        try:
            return wait_for("a webhook to be called", attempt, timeout=self._timeout)
        finally:
            self._writer.delete([ref_of(stored)])

    def _exempt_probes(self, configuration: Object) -> None:
        """A probe stands for a pod that has been through the webhooks already."""
        live = self._api.current(configuration) or {}
        field = ("objectSelector", "matchExpressions")
        hooks = [
            with_value(each, field, [*mappings(each, *field), _NOT_A_PROBE])
            if _NOT_A_PROBE not in mappings(each, *field)
            else each
            for each in mappings(live, "webhooks")
        ]
        if hooks != mappings(live, "webhooks"):
            version = {"resourceVersion": live["metadata"]["resourceVersion"]}
            with contextlib.suppress(Refused):  # its server has just changed it
                self._api.patch(live, {"metadata": version, "webhooks": hooks})


def _service(hook: Tree) -> tuple[str, str]:
    service = mapping(hook, "clientConfig", "service")
    return text(service, "namespace"), text(service, "name")


def may_admit(configuration: Resource, custom: Resource) -> bool:
    """Whether it may be called for a custom resource. A server may fill in its own rules."""
    return not is_built_in(custom.group) and any(
        not (rules := mappings(hook, "rules"))
        or any({custom.group, "*"} & {g for _, g in strings(r.get("apiGroups"))} for r in rules)
        for hook in mappings(configuration.body, "webhooks")
    )


def has_admission_rules(api: Api) -> bool:
    """Whether anything may treat a pod by its labels or annotations."""
    for kind in (*WEBHOOKS, "ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicyBinding"):
        with contextlib.suppress(Refused):  # this version does not serve it
            if api.items(ADMISSION, kind):
                return True
    return False
