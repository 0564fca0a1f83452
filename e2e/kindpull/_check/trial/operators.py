"""Starts the workloads that use the user's own images, and finds whatever they create."""

import contextlib
import time
from collections.abc import Collection, Iterator

from kindpull._check.resources import Origin, Ref, Resource
from kindpull._check.trees import mapping, text
from kindpull._check.trial.census import Census
from kindpull._check.trial.images import Images
from kindpull._check.trial.ledger import Ledger, ref_of
from kindpull._check.trial.permissions import Permissions, Rights
from kindpull._check.trial.record import Record, Trouble
from kindpull._check.trial.runnable import as_pod, is_held_back, runnable
from kindpull._check.trial.running import Running
from kindpull._check.trial.secrets import Secrets
from kindpull._check.workloads import (
    API_VERSIONS,
    container_specs,
    containers,
    is_made_by_a_workload,
    pod_spec,
    pod_template,
    secret_names,
    service_account,
)
from kindpull._cluster.cluster import Cluster
from kindpull._host.waiting import NotYet, WaitTimeout, wait_for
from kindpull._kube.api import Object, Refused

# Nothing tells that an operator has finished, so these are how long it may stay silent.
_QUIET_SECONDS = 4
_FIRST_SIGN_SECONDS = 30
_RECONCILE_SECONDS = 10

_BYSTANDER_SECONDS = 10


class Operators:
    def __init__(
        self, cluster: Cluster, ledger: Ledger, images: Images, secrets: Secrets, record: Record
    ) -> None:
        self._cluster, self._api, self._ledger = cluster, cluster.api, ledger
        self._images, self._secrets, self._record = images, secrets, record
        self.census = Census(cluster.api)
        self._running: dict[Ref, Running] = {}
        self._rights: dict[Ref, Rights] = {}
        self._productive: set[Ref] = set()
        self._created: dict[Ref, Resource] = {}

    def uses_own_image(self, workload: Resource) -> bool:
        specs = container_specs(pod_spec(workload))
        return any(self._images.is_own(text(each, "image")) for each in specs)

    def start(self, workload: Resource) -> None:
        self._serve(workload)
        self._run(workload, runnable(workload, self._images.is_own))

    def finish(self, hook: Resource) -> None:
        """Run a hook to its end, as Helm does before it goes on."""
        self.start(hook)
        if running := self._running.get(hook.ref):
            self._enter(
                hook.ref, running.await_start(self._cluster.settings.timeout, finished=True)
            )
            self._learn_rights()
            self._look()
            del self._running[hook.ref]
            self._ledger.take_back([ref_of(running.stored)])

    def await_started(self, *, ready: bool = False) -> None:
        """No verdict hangs on a workload that is no operator, so it gets less time."""
        self._learn_rights()
        timeout = self._cluster.settings.timeout
        for ref in sorted(self._running, key=lambda ref: not self._rights[ref]):
            if ref not in self._record.troubles:
                limit = timeout if self._rights[ref] or ready else min(timeout, _BYSTANDER_SECONDS)
                self._enter(ref, self._running[ref].await_start(limit, ready=ready))

    def serves(self, service: Resource) -> bool:
        selector = mapping(service.body, "spec", "selector").items()
        return bool(selector) and any(
            selector <= mapping(pod_template(each.workload), "metadata", "labels").items()
            for each in self._running.values()
            if each.workload.namespace == service.namespace
        )

    def created(self) -> list[Resource]:
        return list(self._created.values())

    def settle(self, old_secrets: Collection[str] = ()) -> None:
        """Wait until the operators have made their workloads, or taken old names off them."""
        self.await_started()
        if old_secrets:
            self._created.clear()  # those that have gone since cannot be stale
        patience = (
            _RECONCILE_SECONDS + self._lease_seconds() if old_secrets else _FIRST_SIGN_SECONDS
        )
        timeout = self._cluster.settings.timeout
        began = changed = time.monotonic()

        def attempt() -> None:
            nonlocal changed
            self._cluster.check_health()
            if self._look():
                changed = time.monotonic()
            if not (working := self._working()):
                return
            listed = {name for each in self.created() for name in secret_names(pod_spec(each))}
            is_due = listed & set(old_secrets) if old_secrets else working - self._productive
            now = time.monotonic()
            if now - changed < _QUIET_SECONDS or (is_due and now - began < min(patience, timeout)):
                raise NotYet("they are still at work")

        try:
            wait_for("the operators", attempt, timeout=timeout + 2 * _QUIET_SECONDS, interval=0.3)
        except WaitTimeout:
            for ref in self._working():
                self._enter(ref, self._running[ref].trouble(f"was still busy after {timeout:g} s"))
        for ref in self._working() - self._productive:
            self._enter(ref, self._running[ref].trouble("ran, but created no workload"))

    def _working(self) -> set[Ref]:
        """The operators that may yet create something."""
        working = set()
        for ref, running in self._running.items():
            if ref in self._record.troubles:
                continue
            if failure := running.failure():
                self._enter(ref, running.trouble(failure))
            elif self._rights.get(ref) and not running.has_finished():
                working.add(ref)
        return working

    def _run(self, workload: Resource, body: Object) -> None:
        body = body | {"metadata": mapping(body, "metadata") | {"namespace": workload.namespace}}
        self._record.started.add(workload.ref)
        try:
            stored = self._ledger.put(body).body
        except Refused as error:
            self._enter(workload.ref, Trouble(f"could not start ({error.message})"))
        else:
            self._running[workload.ref] = Running(self._cluster, workload, stored)

    def _enter(self, ref: Ref, trouble: Trouble | None) -> None:
        if trouble:
            self._record.troubles.setdefault(ref, trouble)

    def _serve(self, workload: Resource) -> None:
        images = [each.image for each in containers(pod_spec(workload))]
        self._secrets.cover(images)
        self._images.serve(images)

    def _learn_rights(self) -> None:
        permissions = Permissions(self._api)
        for ref, running in self._running.items():
            self._rights[ref] = permissions.rights(running.workload)

    def _look(self) -> bool:
        """Take in what is on the cluster now, and say whether any pull setting has changed."""
        changed = False
        for item in self._new_workloads():
            self._ledger.adopt(item)
            workload = self._attributed(item)
            earlier = self._created.get(workload.ref)
            self._created[workload.ref] = workload
            if earlier is None or _pull_settings(earlier) != _pull_settings(workload):
                changed = True
                self._serve(workload)
                if self.uses_own_image(workload):
                    self._follow(workload)
        if changed:  # an operator may grant another its rights only after creating it
            self._learn_rights()
        return changed

    def _new_workloads(self) -> Iterator[Object]:
        for kind, api_version in API_VERSIONS.items():
            for item in self._api.items(api_version, kind):
                is_going = "deletionTimestamp" in item["metadata"]
                is_derived = is_made_by_a_workload(item) or is_going or self._ledger.has_made(item)
                if self.census.is_new(item) and not is_derived:
                    yield item

    def _attributed(self, item: Object) -> Resource:
        """The API server does not record who created an object, so ask who could have."""
        ref = ref_of(item)
        if prefix := item["metadata"].get("generateName"):  # one of many alike, or soon to be
            item = item | {"metadata": item["metadata"] | {"name": prefix.rstrip("-") or prefix}}
        if known := self._created.get(ref_of(item)):
            return Resource(item, known.origin, ref.namespace)
        wanted = {(ref.kind, ref.namespace), (ref.kind, "")}
        makers = [each for each, rights in self._rights.items() if rights & wanted and each != ref]
        self._productive.update(makers)
        label = f"created by {' or '.join(map(str, makers)) or 'an operator'}"
        return Resource(item, Origin(label), ref.namespace)

    def _follow(self, workload: Resource) -> None:
        """An operator's own operator may ask for a GPU node. Editing it would start a fight."""
        if not Permissions(self._api).rights(workload):
            return
        if "generateName" in workload.body["metadata"] or is_held_back(
            workload, self._images.is_own
        ):
            self._run(workload, as_pod(workload, self._images.is_own))
        else:
            self._record.started.add(workload.ref)
            self._running[workload.ref] = Running(self._cluster, workload, workload.body)

    def _lease_seconds(self) -> int:
        """A new operator pod does nothing until its predecessor's lease has run out."""
        with contextlib.suppress(ValueError):
            leases = filter(self.census.is_new, self._api.items("coordination.k8s.io/v1", "Lease"))
            return int(max(lease["spec"].get("leaseDurationSeconds", 0) for lease in leases))
        return 0


def _pull_settings(workload: Resource) -> object:
    spec = pod_spec(workload)
    return service_account(spec), secret_names(spec), containers(spec)
