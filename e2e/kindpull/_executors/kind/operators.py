"""Starts the workloads that use the user's own images, and keeps track of how each one fares."""

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace

from kindpull._analysis.controllers import is_node_agent
from kindpull._analysis.outcomes import Failure, RealRun
from kindpull._executors.kind.access_review import AccessReviews, Rights
from kindpull._executors.kind.operands import Operands
from kindpull._executors.kind.runnable import Runnable
from kindpull._executors.kind.running import RunningWorkload, Symptom
from kindpull._executors.kind.undo_log import ref_of
from kindpull._executors.kind.writer import ObjectWriter
from kindpull._kube.api import Api, Object, Refused
from kindpull._objects.pods import PodTemplate, container_specs
from kindpull._objects.resources import Ref, Resource, is_built_in, is_dns_label
from kindpull._objects.trees import mapping, mappings, text, with_value

_BYSTANDER_SECONDS = 10
_SCHEDULING_SECONDS = 4


class Operators:
    def __init__(
        self,
        api: Api,
        writer: ObjectWriter,
        operands: Operands,
        runnable: Runnable,
        follow: Callable[[PodTemplate, Object], RunningWorkload],
        serve: Callable[[PodTemplate], None],
        timeout: float,
    ) -> None:
        """`serve` puts a template's images in the registry, and `follow` watches what was made."""
        self._api, self._writer, self._operands, self._runnable = api, writer, operands, runnable
        self._follow, self._serve, self._timeout = follow, serve, timeout
        self._running: dict[Hashable, RunningWorkload] = {}
        self._rights: dict[Hashable, Rights] = {}
        self._productive: set[Ref] = set()
        self._called_on: set[Hashable] = set()
        self._runs: dict[Hashable, RealRun] = {}
        self._held_back: dict[Hashable, RunningWorkload] = {}
        """Operands with the user's own image that cannot run as they are."""

    @property
    def runs(self) -> list[RealRun]:
        """An operand or an old workload is of interest only if it may create or change pods."""
        return [
            each
            for key, each in self._runs.items()
            if not (each.template.owner.origin.by_operator or each.template.owner.origin.is_old)
            or self._rights.get(key)
            or each.silent_webhook
        ]

    def start(self, template: PodTemplate) -> None:
        self._serve(template)
        self._run(template, self._runnable.workload(template.owner))

    def run_to_its_end(self, hook: PodTemplate) -> None:
        """As Helm does with a Job or a Pod before it goes on."""
        self.start(hook)
        if running := self._running.get(hook.id):
            self.fail(running, running.await_start(self._timeout, finished=True))
            self._learn_rights()
            self.look()
            del self._running[hook.id]
            self._writer.delete([ref_of(running.stored)])

    def await_started(self) -> None:
        """Less hangs on a workload that is no operator, so it gets less time."""
        self._learn_rights()
        for running in sorted(self.working(), key=lambda each: not self._is_an_operator(each)):
            is_needed = self._is_an_operator(running) or running.template.owner.origin.is_dependency
            limit = self._timeout if is_needed else min(self._timeout, _BYSTANDER_SECONDS)
            symptom = running.await_start(limit)
            if is_needed or not (symptom and self._is_behind_a_service(running)):
                self.fail(running, symptom)

    def working(self) -> list[RunningWorkload]:
        """Those that have neither failed nor finished."""
        keys = [key for key in self._running if not self.has_failed(key)]
        return [self._running[key] for key in keys if not self._running[key].has_finished()]

    def is_any_starting(self) -> bool:
        return any(each.is_starting() for each in filter(self._is_an_operator, self.working()))

    def idle(self) -> list[RunningWorkload]:
        """The operators that are working, and have not created a workload."""
        return [
            each
            for each in filter(self._is_an_operator, self.working())
            if each.template.owner.ref not in self._productive
            if each.template.id in self._called_on or not each.template.owner.origin.is_dependency
        ]

    def logs(self) -> dict[str, str]:
        return {str(e.template.owner.ref): e.recent_log(500) for e in self._running.values()}

    def forget_the_old_version(self) -> None:
        self._running = {
            k: e for k, e in self._running.items() if not e.template.owner.origin.is_old
        }

    def disregard_work_so_far(self) -> None:
        self._operands.disregard()
        self._productive.clear()

    def expect_work_on(self, resources: Iterable[Resource]) -> None:
        """A dependency has to create something only if it watches one of the input's resources."""
        custom = {
            (each.api_version, each.kind): each
            for each in resources
            if not (is_built_in(each.group) or each.origin.is_dependency)
            if each.group != "cert-manager.io"  # it may create pods, and seldom does
        }
        reviews = AccessReviews(self._api)
        for key, running in self._running.items():
            template = running.template
            if template.owner.origin.is_dependency and any(
                reviews.may_watch(template, each) for each in custom.values()
            ):
                self._called_on.add(key)

    def has_failed(self, key: Hashable) -> bool:
        if not self._runs[key].failure:
            self.fail(self._running[key], self._running[key].symptom())
        return bool(self._runs[key].failure)

    def fail(self, running: RunningWorkload, symptom: Symptom | None) -> None:
        """Its first failure stands."""
        if symptom and not self._runs[running.template.id].failure:
            self._runs[running.template.id] = running.failed(symptom)

    def blame(self, server: Hashable, webhook: str, problem: str) -> None:
        self.fail(self._running[server], Symptom(Failure.NO_ANSWER, problem))
        self._runs[server] = replace(self._runs[server], silent_webhook=webhook)

    def server_of(self, namespace: str, service: str) -> Hashable:
        """The workload that a Service selects, or None."""
        if not (self._running and is_dns_label(namespace) and is_dns_label(service)):
            return None
        found = self._api.get("v1", "Service", service, namespace) or {}
        return next((key for key, each in self._running.items() if _selects(found, each)), None)

    def pods_of(self, key: Hashable) -> Hashable:
        """It changes when a pod is replaced or restarted."""
        return self._running[key].incarnation()

    def look(self) -> bool:
        """Take in what is on the cluster now, and say whether any pull setting has changed."""
        changed = self._operands.refresh(self._makers)
        for template, _ in changed:
            self._serve(template)
        for template, item in changed:
            if self._runnable.has_own_image(template):
                self._start_operand(template, item)
        has_started_any = self._start_copies(also_agents=bool(changed))
        if changed or has_started_any:
            self._learn_rights()
        return bool(changed) or has_started_any

    def _run(self, template: PodTemplate, body: Object) -> None:
        body = with_value(body, ("metadata", "namespace"), template.namespace)
        try:
            self._track(self._follow(template, self._writer.put(body).body))
        except Refused as error:
            self._runs[template.id] = RealRun(template, Failure.CANNOT_START, error.message)

    def _track(self, running: RunningWorkload) -> None:
        self._runs.setdefault(running.template.id, RealRun(running.template))
        self._running[running.template.id] = running

    def _learn_rights(self) -> None:
        """An operator may grant another its rights only after creating it."""
        reviews = AccessReviews(self._api)
        for key, running in self._running.items():
            self._rights[key] = reviews.rights(running.template)

    def _is_an_operator(self, running: RunningWorkload) -> bool:
        return bool(self._rights.get(running.template.id)) and not self._is_agent(running)

    def _is_agent(self, running: RunningWorkload) -> bool:
        return is_node_agent(running.template, (each.template for each in self._running.values()))

    def _is_behind_a_service(self, running: RunningWorkload) -> bool:
        """It may be a webhook's server, and is then waited for as one."""
        services = self._api.items("v1", "Service", running.template.namespace)
        return any(_selects(each, running) for each in services)

    def _makers(self, made: Object) -> list[Ref]:
        """The API server records only a program's name, so first ask who could have made it."""
        ref = ref_of(made)
        wanted = {(ref.kind, ref.namespace), (ref.kind, "")}
        able = [
            each.template
            for key, each in self._running.items()
            if self._rights.get(key, frozenset()) & wanted and each.template.owner.ref != ref
        ]
        managers = {text(each, "manager") for each in mappings(made, "metadata", "managedFields")}
        makers = [each for each in able if managers & _programs(each)] or able
        self._productive.update(each.owner.ref for each in makers)
        return [each.owner.ref for each in makers]

    def _start_operand(self, template: PodTemplate, item: Object) -> None:
        running = self._follow(template, item)
        may_run = self._runnable.may_run_as_it_is(template.owner)
        if may_run and running.is_scheduled_within(_SCHEDULING_SECONDS):
            self._track(running)
        else:
            self._held_back[template.id] = running

    def _start_copies(self, *, also_agents: bool) -> bool:
        """Of those that turn out to matter. Editing an operand would start a fight."""
        reviews = AccessReviews(self._api)
        due = [
            each.template
            for each in self._held_back.values()
            if also_agents or not self._is_agent(each)
            if reviews.rights(each.template) or self._is_behind_a_service(each)
        ]
        for template in due:
            del self._held_back[template.id]
            self._run(template, self._runnable.pod(template.owner))
        return bool(due)


def _selects(service: Object, running: RunningWorkload) -> bool:
    selector, template = mapping(service, "spec", "selector"), running.template
    return (
        bool(selector)
        and service["metadata"]["namespace"] == template.namespace
        and selector.items() <= mapping(template.body, "metadata", "labels").items()
    )


def _programs(template: PodTemplate) -> set[str]:
    """What its programs are likely to be called."""
    specs = container_specs(template.spec)
    written = (text(each, "command", 0) or text(each, "image") for each in specs)
    return {re.split("[:@]", each.rpartition("/")[2])[0] for each in written}
