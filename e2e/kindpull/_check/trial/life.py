"""A release's life: install, test, upgrade, rotate and delete, with each hook at its own point."""

from collections.abc import Sequence

from kindpull._check import hooks
from kindpull._check.options import Options, SecretName
from kindpull._check.release import Release
from kindpull._check.resources import Resource
from kindpull._check.trial.installer import DECIDE_A_PULL
from kindpull._check.trial.stage import Stage
from kindpull._check.workloads import is_workload
from kindpull._host.progress import step

_ROLLBACK = ("pre-rollback", "post-rollback")
_UNDEFINED_NAMESPACES = "Namespaces that the input uses and does not define, created for it"


class Life:
    def __init__(self, stage: Stage, release: Release, options: Options) -> None:
        self._stage, self._release, self._options = stage, release, options
        self._record = stage.record
        self._resources: list[Resource] = []

    def run(self) -> None:
        with self._stage.leaving_nothing():
            with step("Installing, and probing every pod template"):
                self._install()
                self._hooks("test")
                self._upgrade()
            if self._options.rotate:
                with step("Rotating the secret, and probing again with nothing cached"):
                    self._rotate()
            self._delete()
            self._record.asides["Matched no image"] += self._stage.images.unused_flags()

    def _install(self) -> None:
        stage, release = self._stage, self._release
        stage.installer.ensure_namespace(self._options.namespace)
        stage.apply(release.definitions)
        stage.installer.await_definitions()
        release.use_cluster(stage.cluster.home.kubeconfig)
        self._resources = release.render_install()
        self._record_input()
        self._create_secrets(self._options.secrets)
        self._hooks("pre-install")
        stage.apply(hooks.in_install_order(self._resources))
        self._hooks("post-install")
        stage.apply(hooks.by_kind(release.applied))
        stage.await_operators()
        self._probe_again_where_the_secret_came()

    def _upgrade(self) -> None:
        installed = self._resources
        if self._release.differs_on_upgrade:
            self._resources = self._release.render_upgrade()
        self._hooks("pre-upgrade")
        if self._resources is not installed:
            self._replace(installed, hooks.in_install_order(self._resources))
        self._hooks("post-upgrade", *_ROLLBACK)
        self._stage.probe()

    def _rotate(self) -> None:
        stage, release, old = self._stage, self._release, self._options.secrets
        names = {secret.name: f"{secret.name}-rotated" for secret in old}
        if not any(names.keys() & probed.secrets for probed in self._record.probes):
            self._record.asides["The rotation shows little, because no pod uses"] += names
        self._record.old_secrets = set(names)
        installed = [*self._resources, *release.applied]
        release.rename(names)
        self._resources = release.render_upgrade()
        lasting = [*hooks.in_install_order(self._resources), *hooks.by_kind(release.applied)]
        self._create_secrets([SecretName(each.namespace, names[each.name]) for each in old])
        stage.rotated = True
        self._replace(installed, lasting, probe=False)  # not while the old secret is there
        stage.secrets.retire(old)
        stage.images.renew()
        self._hooks("pre-upgrade", "post-upgrade", "test", *_ROLLBACK)
        for event in ("pre-install", "post-install"):  # for whoever next installs with these values
            stage.run_hooks(event, self._resources, really=False)
        stage.await_operators(names)
        stage.enqueue(filter(is_workload, lasting))

    def _delete(self) -> None:
        self._hooks("pre-delete")
        if hooks.hooks_for("post-delete", self._resources):
            deleted = (r for r in hooks.in_install_order(self._resources) if r.is_a(*DECIDE_A_PULL))
            self._stage.take_back([each for each in deleted if not hooks.outlives_release(each)])
            self._hooks("post-delete")
        self._stage.probe()

    def _hooks(self, *events: str) -> None:
        for event in events:
            self._stage.run_hooks(event, self._resources)

    def _record_input(self) -> None:
        record = self._record
        record.resources = [*self._resources, *self._release.applied]
        record.workloads |= {each.ref: each for each in filter(is_workload, record.resources)}
        defined = {each.name for each in record.resources if each.is_a("Namespace")}
        defined |= {self._options.namespace, "default", "kube-system"}
        used = {ref.namespace for ref in record.workloads}
        record.asides[_UNDEFINED_NAMESPACES] += sorted(used - defined)

    def _create_secrets(self, names: Sequence[SecretName]) -> None:
        for each in names:
            self._stage.installer.ensure_namespace(each.namespace)
        self._stage.secrets.create(names, [*self._resources, *self._release.applied])

    def _replace(
        self, earlier: Sequence[Resource], wanted: Sequence[Resource], *, probe: bool = True
    ) -> None:
        """Upgrade the objects that are not hooks, and delete those that are no longer written."""
        self._stage.apply(wanted, probe=probe)
        kept = {each.ref for each in wanted}
        dropped = (each for each in hooks.in_install_order(earlier) if each.ref not in kept)
        self._stage.take_back([each for each in dropped if not hooks.outlives_release(each)])

    def _probe_again_where_the_secret_came(self) -> None:
        """The kubelet keeps trying, so a lasting pod gets a secret that is only a little late."""
        api = self._stage.cluster.api
        for probed in list(self._record.probes):
            namespace, missing = probed.workload.namespace, probed.missing_secrets
            if not probed.moment.hook and any(
                api.get("v1", "Secret", n, namespace) for n in missing
            ):
                self._record.probes.remove(probed)
                self._stage.enqueue([probed.workload])
