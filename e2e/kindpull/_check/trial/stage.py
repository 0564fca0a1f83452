"""The moves that a release's life is made of: apply, run hooks, probe, take back, clean up."""

import contextlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from kindpull._check import hooks
from kindpull._check.options import OwnImage
from kindpull._check.resources import Resource
from kindpull._check.trial.images import Images
from kindpull._check.trial.installer import DECIDE_A_PULL, WEBHOOKS, Installer, stored_refs
from kindpull._check.trial.ledger import Ledger
from kindpull._check.trial.operators import Operators
from kindpull._check.trial.permissions import Permissions
from kindpull._check.trial.prober import Prober
from kindpull._check.trial.record import Moment, Record
from kindpull._check.trial.secrets import Secrets
from kindpull._check.workloads import is_workload
from kindpull._cluster.cluster import Cluster
from kindpull._host.errors import InfrastructureError
from kindpull._host.progress import step
from kindpull._host.signals import uninterrupted
from kindpull._registry.oci import Blueprint


class Stage:
    """Probes are queued for as long as nothing changes that could alter their verdicts."""

    def __init__(
        self,
        cluster: Cluster,
        ledger: Ledger,
        public: Sequence[str],
        own_images: Mapping[OwnImage, Blueprint],
        record: Record,
    ) -> None:
        self.cluster, self.record, self._ledger = cluster, record, ledger
        self.images = Images(cluster, public, own_images, record)
        self.secrets = Secrets(cluster, ledger)
        self.installer = Installer(cluster, ledger, self.secrets, record, live=bool(own_images))
        parts = cluster, ledger, self.images, self.secrets, record
        self._prober = Prober(*parts)
        self._operators = Operators(*parts) if own_images else None
        self._queue: list[tuple[Resource, Moment]] = []
        self.rotated = False

    def apply(self, resources: Sequence[Resource], *, probe: bool = True) -> None:
        if any(each.is_a(*DECIDE_A_PULL) for each in resources):
            self.probe()
        for resource in resources:
            workload = self._install(resource, Moment("", self.rotated))
            if workload and self._operators and self._operators.uses_own_image(workload):
                self._operators.start(resource)
        if probe:
            self.enqueue(filter(is_workload, resources))
        served = {
            (each.namespace, each.name)
            for each in resources
            if each.is_a("Service") and self._operators and self._operators.serves(each)
        }
        configurations = (each for each in resources if each.is_a(*WEBHOOKS))
        installed = [self.installer.install_webhooks(each, served) for each in configurations]
        if self._operators:  # a webhook may add pull secrets, so it must be up before any probe
            self._operators.await_started(ready=any(installed))

    def run_hooks(self, event: str, resources: Sequence[Resource], *, really: bool = True) -> None:
        """Without `really` a hook is only probed, even if it has the user's own image."""
        moment = Moment(event, self.rotated)
        due = hooks.hooks_for(event, resources)
        for hook in due:
            if hook.is_a(*DECIDE_A_PULL):
                self.probe()
            if (workload := self._install(hook, moment)) is None:
                continue
            self._queue.append((workload, moment))
            if really and self._operators and self._operators.uses_own_image(workload):
                self.probe()  # what it does may change what the next pod meets
                if hook.is_a("Job", "Pod"):
                    self._operators.finish(hook)
                else:
                    self._operators.start(hook)
                self._enqueue_created(
                    w for w in self._operators.created() if w.ref not in self.record.created
                )
        self.take_back(list(filter(hooks.is_deleted_on_success, due)))

    def await_operators(self, old_secrets: Collection[str] = ()) -> None:
        if self._operators:
            self.probe()
            self._operators.settle(old_secrets)
            self._enqueue_created(self._operators.created())

    def take_back(self, resources: Sequence[Resource]) -> None:
        if not all(map(is_workload, resources)):
            self.probe()
        self._ledger.take_back(ref for each in resources for ref in stored_refs(each))

    def enqueue(self, workloads: Iterable[Resource]) -> None:
        """Each is probed as the API server last understood it."""
        moment = Moment("", self.rotated)
        self._queue += [(self.record.workloads[each.ref], moment) for each in workloads]

    def probe(self) -> None:
        queue, self._queue = self._queue, []
        if queue:
            for namespace in {each.namespace for each, _ in queue} if self._operators else ():
                self.secrets.honour_those_in(namespace)
            self._prober.probe(queue)
            permissions = Permissions(self.cluster.api)
            for workload, _ in queue:
                if rights := permissions.rights(workload):
                    self.record.operators[workload.ref] = tuple(sorted({k for k, _ in rights}))

    @contextlib.contextmanager
    def leaving_nothing(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            # The cluster may be what failed, and the next check undoes whatever is left.
            with contextlib.suppress(InfrastructureError):
                self.cluster.check_health()
                self._clean_up()
            raise
        self._clean_up()

    def _install(self, resource: Resource, moment: Moment) -> Resource | None:
        """Return it if it is a workload."""
        understood = self.installer.install(resource, moment)
        if not is_workload(resource):
            return None
        self.record.workloads[resource.ref] = understood
        return understood

    def _enqueue_created(self, workloads: Iterable[Resource]) -> None:
        created = {each.ref: each for each in workloads}
        self.record.created.update(created)
        self.record.workloads |= created
        self.enqueue(created.values())

    def _clean_up(self) -> None:
        with uninterrupted(), step("Removing what the check created"):
            if self._operators:
                self._ledger.stop_operators()
                self._operators.census.enter_changes(self._ledger)
            self._ledger.undo()
            self.secrets.revoke_all()
            self.images.withdraw()
