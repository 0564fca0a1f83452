"""A release's life: install, test, upgrade, rotate and delete, with each hook at its own point."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

from kindpull._check import hooks
from kindpull._check.options import Options, OwnImage, SecretName
from kindpull._check.release import Release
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

_ROLLBACK = ("pre-rollback", "post-rollback")


class Life:
    def __init__(
        self,
        cluster: Cluster,
        release: Release,
        options: Options,
        own_images: Mapping[OwnImage, Blueprint],
        record: Record,
    ) -> None:
        self._cluster, self._release, self._options, self._record = (
            cluster,
            release,
            options,
            record,
        )
        self._ledger = Ledger(cluster)
        self._images = Images(cluster, options.public, own_images, record)
        self._secrets = Secrets(cluster.registry, self._ledger)
        parts = cluster, self._ledger, self._images, self._secrets, record
        self._prober = Prober(*parts)
        self._operators = Operators(*parts) if own_images else None
        self._installer = Installer(
            cluster, self._ledger, self._secrets, record, live=bool(own_images)
        )
        self._resources: list[Resource] = []
        self._queue: list[tuple[Resource, Moment]] = []
        self._rotated = False

    def run(self) -> None:
        with self._leaving_nothing():
            with step("Installing, and probing every pod template"):
                self._install()
                self._hooks("test")
                self._upgrade()
            if self._options.rotate:
                with step("Rotating the secret, and probing again with nothing cached"):
                    self._rotate()
            self._delete()
            self._record.asides["Matched no image of the input"] += self._images.unused_flags()

    def _install(self) -> None:
        self._installer.ensure_namespace(self._options.namespace)
        self._release.use_cluster(self._cluster.home.kubeconfig)
        self._apply(self._release.definitions)
        self._installer.await_definitions()
        self._resources = self._release.render_install()
        self._record.resources = [*self._resources, *self._release.applied]
        self._record.workloads |= {r.ref: r for r in self._record.resources if is_workload(r)}
        self._create_secrets(self._options.secrets)
        declared = {each.name for each in self._record.resources if each.is_a("Namespace")}
        declared |= {self._options.namespace, "default", "kube-system"}
        self._record.asides[
            "Namespaces that the input uses and does not define, created for it"
        ] += sorted({ref.namespace for ref in self._record.workloads} - declared)
        self._hooks("pre-install")
        self._apply(hooks.in_install_order(self._resources))
        self._hooks("post-install")
        self._apply(hooks.in_install_order(self._release.applied))
        self._await_operators()
        self._probe_again_if_secret_came()

    def _upgrade(self) -> None:
        installed = self._resources
        if self._release.differs_on_upgrade:
            self._resources = self._release.render_upgrade()
        self._hooks("pre-upgrade")
        if self._resources is not installed:
            self._replace(installed)
        for event in ("post-upgrade", *_ROLLBACK):
            self._hooks(event)
        self._probe()

    def _rotate(self) -> None:
        old = self._options.secrets
        names = {secret.name: f"{secret.name}-rotated" for secret in old}
        if not any(names.keys() & probed.secrets for probed in self._record.probes):
            aside = "The rotation shows little, because no pod uses"
            self._record.asides[aside] += names
        self._record.old_secrets = set(names)
        installed = [*self._resources, *self._release.applied]
        self._release.rename(names)
        self._resources = self._release.render_upgrade()
        self._create_secrets([SecretName(each.namespace, names[each.name]) for each in old])
        self._rotated = True
        # Probes wait until the old secret has gone and the cache is empty.
        self._replace(installed, self._release.applied, probe=False)
        self._secrets.retire(old)
        self._images.renew()
        for event in ("pre-upgrade", "post-upgrade", "test", *_ROLLBACK):
            self._hooks(event)
        for event in ("pre-install", "post-install"):  # for whoever next installs with these values
            self._hooks(event, really=False)
        lasting = hooks.in_install_order([*self._resources, *self._release.applied])
        self._await_operators(names)
        self._queue += [
            (self._record.workloads[r.ref], Moment("", True)) for r in filter(is_workload, lasting)
        ]
        self._probe()

    def _delete(self) -> None:
        self._hooks("pre-delete")
        if hooks.hooks_for("post-delete", self._resources):
            self._probe()
            lasting = hooks.in_install_order(self._resources)
            self._take_back(
                [r for r in lasting if r.is_a(*DECIDE_A_PULL) and not hooks.outlives_release(r)]
            )
            self._hooks("post-delete")
        self._probe()

    def _create_secrets(self, names: Sequence[SecretName]) -> None:
        for each in names:
            self._installer.ensure_namespace(each.namespace)
        self._secrets.create(names, [*self._resources, *self._release.applied])

    def _replace(
        self, earlier: Sequence[Resource], applied: Sequence[Resource] = (), *, probe: bool = True
    ) -> None:
        """Upgrade the objects that are not hooks, and delete those that are no longer written."""
        wanted = [*hooks.in_install_order(self._resources), *hooks.in_install_order(applied)]
        self._apply(wanted, probe=probe)
        kept = {each.ref for each in wanted}
        dropped = (each for each in hooks.in_install_order(earlier) if each.ref not in kept)
        self._take_back([each for each in dropped if not hooks.outlives_release(each)])

    def _apply(self, resources: Sequence[Resource], *, probe: bool = True) -> None:
        self._probe_if_any_decides(resources)
        moment = Moment("", self._rotated)
        for resource in resources:
            understood = self._installer.install(resource, moment)
            if is_workload(resource):
                self._record.workloads[resource.ref] = understood
                self._queue += [(understood, moment)] * probe
                if self._operators and self._operators.uses_own_image(understood):
                    self._operators.start(understood)
        configurations = [each for each in resources if each.is_a(*WEBHOOKS)]
        installed = [self._installer.install_webhooks(c, self._is_served) for c in configurations]
        if self._operators:  # a webhook may add pull secrets, so it must be up before any probe
            self._operators.await_started(ready=any(installed))

    def _is_served(self, namespace: str, name: str) -> bool:
        return any(
            self._operators and self._operators.serves(each)
            for each in self._resources
            if each.is_a("Service") and (each.namespace, each.name) == (namespace, name)
        )

    def _hooks(self, event: str, *, really: bool = True) -> None:
        moment = Moment(event, self._rotated)
        due = hooks.hooks_for(event, self._resources)
        for hook in due:
            self._probe_if_any_decides([hook])
            understood = self._installer.install(hook, moment)
            if not is_workload(hook):
                continue
            self._record.workloads[hook.ref] = understood
            self._queue.append((understood, moment))
            if really and self._operators and self._operators.uses_own_image(understood):
                self._probe()  # what it does may change what the next pod meets
                if hook.is_a("Job", "Pod"):
                    self._operators.finish(understood)
                else:
                    self._operators.start(understood)
                self._queue_created(only_new=True)
        self._take_back(list(filter(hooks.is_deleted_on_success, due)))

    def _take_back(self, resources: Sequence[Resource]) -> None:
        if not all(map(is_workload, resources)):
            self._probe()
        self._ledger.take_back(ref for each in resources for ref in stored_refs(each))

    def _await_operators(self, old_secrets: Sequence[str] | Mapping[str, str] = ()) -> None:
        if self._operators:
            self._probe()
            self._operators.settle(old_secrets)
            self._queue_created()

    def _queue_created(self, *, only_new: bool = False) -> None:
        for workload in self._operators.created() if self._operators else ():
            if not (only_new and workload.ref in self._record.created):
                self._record.created.add(workload.ref)
                self._record.workloads[workload.ref] = workload
                self._queue.append((workload, Moment("", self._rotated)))

    def _probe_again_if_secret_came(self) -> None:
        """The kubelet keeps trying, so a lasting pod gets a secret that is only a little late."""
        if not self._record.probes and not self._operators:
            return  # nothing was probed before the cluster last changed
        for probed in list(self._record.probes):
            namespace = probed.workload.namespace
            if not probed.moment.hook and any(
                self._cluster.api.get("v1", "Secret", name, namespace)
                for name in probed.missing_secrets
            ):
                self._record.probes.remove(probed)
                self._queue.append((probed.workload, probed.moment))

    def _probe_if_any_decides(self, resources: Sequence[Resource]) -> None:
        """Probes are gathered for as long as nothing changes that could alter their verdicts."""
        if any(each.is_a(*DECIDE_A_PULL) for each in resources):
            self._probe()

    def _probe(self) -> None:
        queue, self._queue = self._queue, []
        if queue:
            self._prober.probe(queue)
            permissions = Permissions(self._cluster.api)
            for workload, _ in queue:
                if rights := permissions.rights(workload):
                    self._record.operators[workload.ref] = tuple(sorted({k for k, _ in rights}))

    @contextlib.contextmanager
    def _leaving_nothing(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            # The cluster may be what failed, and the next check undoes whatever is left.
            with contextlib.suppress(InfrastructureError):
                self._cluster.check_health()
                self._clean_up()
            raise
        self._clean_up()

    def _clean_up(self) -> None:
        with uninterrupted(), step("Removing what the check created"):
            if self._operators:
                self._ledger.stop_operators()
                self._operators.census.enter_changes(self._ledger)
            self._ledger.undo()
            self._secrets.revoke_all()
            self._images.withdraw()
