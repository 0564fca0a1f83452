"""Starts the workloads that use the user's own images, and waits for their work."""

import time
from collections.abc import Callable, Collection, Hashable

from kindpull._analysis.outcomes import Failure, RealRun
from kindpull._check.kind.access_review import AccessReviews, Rights
from kindpull._check.kind.operands import Operands
from kindpull._check.kind.runnable import as_pod, is_held_back, runnable
from kindpull._check.kind.running import RunningWorkload, Symptom
from kindpull._check.kind.undo_log import ref_of
from kindpull._check.kind.writer import ObjectWriter
from kindpull._host.waiting import NotYet, WaitTimeout, wait_for
from kindpull._kube.api import Api, Object, Refused
from kindpull._objects.pods import (
    PodTemplate,
    container_specs,
)
from kindpull._objects.resources import Ref, Resource
from kindpull._objects.trees import mapping, text, with_value

# Nothing tells that an operator has finished, so these are how long it may stay silent.
_QUIET_SECONDS = 4
_FIRST_SIGN_SECONDS = 30
_RECONCILE_SECONDS = 10

_BYSTANDER_SECONDS = 10


class Operators:
    def __init__(
        self,
        api: Api,
        writer: ObjectWriter,
        operands: Operands,
        follow: Callable[[PodTemplate, Object], RunningWorkload],
        serve: Callable[[PodTemplate], None],
        is_own: Callable[[str], bool],
        timeout: float,
    ) -> None:
        """`serve` puts a template's images in the registry, and `follow` watches what was made."""
        self._api, self._writer, self._operands = api, writer, operands
        self._follow, self._serve, self._is_own, self._timeout = follow, serve, is_own, timeout
        self._running: dict[Hashable, RunningWorkload] = {}
        self._rights: dict[Hashable, Rights] = {}
        self._productive: set[Hashable] = set()
        self._runs: dict[Hashable, RealRun] = {}

    @property
    def runs(self) -> list[RealRun]:
        return list(self._runs.values())

    def start(self, template: PodTemplate) -> None:
        self._serve(template)
        self._run(template, runnable(template.owner, self._is_own))

    def run_to_its_end(self, hook: PodTemplate) -> None:
        """As Helm does with a Job or a Pod before it goes on."""
        self.start(hook)
        if running := self._running.get(hook.id):
            self._fail(running, running.await_start(self._timeout, finished=True))
            self._learn_rights()
            self._look()
            del self._running[hook.id]
            self._writer.delete([ref_of(running.stored)])

    def await_started(self, *, ready: bool = False) -> None:
        """No verdict hangs on a workload that is no operator, so it gets less time."""
        self._learn_rights()
        for key in sorted(self._running, key=lambda key: not self._rights[key]):
            if not self._runs[key].failure:
                matters = self._rights[key] or ready
                limit = self._timeout if matters else min(self._timeout, _BYSTANDER_SECONDS)
                running = self._running[key]
                self._fail(running, running.await_start(limit, ready=ready))

    def serves(self, service: Resource) -> bool:
        selector = mapping(service.body, "spec", "selector").items()
        return bool(selector) and any(
            selector <= mapping(each.template.body, "metadata", "labels").items()
            for each in self._running.values()
            if each.template.namespace == service.namespace
        )

    def settle(self, old_secrets: Collection[str], check_health: Callable[[], None]) -> None:
        """Wait until the operators have made their workloads, or taken old names off them."""
        self.await_started()
        patience = _FIRST_SIGN_SECONDS
        if old_secrets:
            self._operands.forget()  # those that have gone since cannot be stale
            patience = _RECONCILE_SECONDS + self._operands.lease_seconds()
        began = changed = time.monotonic()

        def attempt() -> None:
            nonlocal changed
            check_health()
            if self._look():
                changed = time.monotonic()
            if not (working := self._working()):
                return
            listed = {name for each in self._operands.templates for name in each.identity.secrets}
            is_due = listed & set(old_secrets) if old_secrets else working - self._productive
            now = time.monotonic()
            is_patient = now - began < min(patience, self._timeout)
            if now - changed < _QUIET_SECONDS or (is_due and is_patient):
                raise NotYet("they are still at work")

        try:
            limit = self._timeout + 2 * _QUIET_SECONDS
            wait_for("the operators", attempt, timeout=limit, interval=0.3)
        except WaitTimeout:
            for key in self._working():
                self._fail(self._running[key], Symptom(Failure.STILL_BUSY))
        for key in self._working() - self._productive:
            self._fail(self._running[key], Symptom(Failure.CREATED_NOTHING))

    def _working(self) -> set[Hashable]:
        """The operators that may yet create something."""
        for key, running in self._running.items():
            if not self._runs[key].failure:
                self._fail(running, running.symptom())
        return {
            key
            for key, running in self._running.items()
            if self._rights.get(key) and not (self._runs[key].failure or running.has_finished())
        }

    def _run(self, template: PodTemplate, body: Object) -> None:
        body = with_value(body, ("metadata", "namespace"), template.namespace)
        try:
            self._track(template, self._writer.put(body).body)
        except Refused as error:
            self._runs[template.id] = RealRun(template, Failure.CANNOT_START, error.message)

    def _track(self, template: PodTemplate, stored: Object) -> None:
        self._runs.setdefault(template.id, RealRun(template))
        self._running[template.id] = self._follow(template, stored)

    def _fail(self, running: RunningWorkload, symptom: Symptom | None) -> None:
        if symptom and not self._runs[running.template.id].failure:
            self._runs[running.template.id] = running.failed(symptom)

    def _learn_rights(self) -> None:
        reviews = AccessReviews(self._api)
        for key, running in self._running.items():
            self._rights[key] = reviews.rights(running.template)

    def _look(self) -> bool:
        """Take in what is on the cluster now, and say whether any pull setting has changed."""
        changed = self._operands.refresh(self._makers)
        for template in changed:
            self._serve(template)
            if any(self._is_own(text(c, "image")) for c in container_specs(template.spec)):
                self._start_operand(template)
        if changed:  # an operator may grant another its rights only after creating it
            self._learn_rights()
        return bool(changed)

    def _makers(self, made: Ref) -> list[Ref]:
        """The API server does not record who created an object, so ask who could have."""
        wanted = {(made.kind, made.namespace), (made.kind, "")}
        able = {
            key: self._runs[key].template.owner.ref for key, r in self._rights.items() if r & wanted
        }
        makers = {key: ref for key, ref in able.items() if ref != made}
        self._productive.update(makers)
        return list(makers.values())

    def _start_operand(self, template: PodTemplate) -> None:
        """An operator's own operator may ask for a GPU node. Editing it would start a fight."""
        workload = template.owner
        if not AccessReviews(self._api).rights(template):
            return
        if "generateName" in workload.body["metadata"] or is_held_back(workload, self._is_own):
            self._run(template, as_pod(workload, self._is_own))
        else:
            self._track(template, workload.body)
