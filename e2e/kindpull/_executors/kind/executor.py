"""Takes each step on the cluster, and gives each of its parts the little that it uses."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from kindpull._analysis.online import privacy_in_a_check
from kindpull._analysis.outcomes import (
    Outcome,
    Phase,
    Rendered,
    Watched,
)
from kindpull._cluster.cluster import Cluster
from kindpull._cluster.node_labels import restore_nodes
from kindpull._config.options import Options
from kindpull._config.parsers import OwnImage
from kindpull._config.tools import KUBECTL
from kindpull._executors.kind.access_review import AccessReviews
from kindpull._executors.kind.activity import Activity
from kindpull._executors.kind.certificates import Certificates
from kindpull._executors.kind.evidence import CheckEvidence
from kindpull._executors.kind.exhibit import Exhibit
from kindpull._executors.kind.foreign_logins import ForeignLogins
from kindpull._executors.kind.images import ServedImages, renaming_notes, served_name
from kindpull._executors.kind.injection import Injection
from kindpull._executors.kind.installer import Installer
from kindpull._executors.kind.kubelet import RealKubelet
from kindpull._executors.kind.logins import RegistryLogins
from kindpull._executors.kind.operands import Operands
from kindpull._executors.kind.operators import Operators
from kindpull._executors.kind.runnable import Runnable
from kindpull._executors.kind.running import RunningWorkload
from kindpull._executors.kind.settling import Settling
from kindpull._executors.kind.snapshot import Snapshot
from kindpull._executors.kind.undo_log import UndoLog
from kindpull._executors.kind.webhooks import WEBHOOKS, Webhooks, has_admission_rules, may_admit
from kindpull._executors.kind.writer import ObjectWriter
from kindpull._executors.manual_secrets import ManualSecrets
from kindpull._executors.prober import Prober
from kindpull._executors.pull_secret_view import PullSecretView
from kindpull._executors.steps import (
    After,
    Apply,
    AwaitOperators,
    CreateNamespace,
    CreateSecrets,
    Delete,
    DeleteSecrets,
    EvictImages,
    Kept,
    Milestone,
    Probe,
    RevokeLogins,
    RunHook,
    Step,
    SwitchImages,
)
from kindpull._host.progress import say
from kindpull._kube.api import Object
from kindpull._objects.credentials import Credentials
from kindpull._objects.images import parsed
from kindpull._objects.inventory import pod_templates
from kindpull._objects.node_features import NodeFeatures
from kindpull._objects.pods import PodTemplate, is_workload
from kindpull._objects.resources import Ref, Resource, is_dns_label
from kindpull._objects.trees import mapping
from kindpull._pulls.evidence import evidence_collector
from kindpull._pulls.observe import Observer
from kindpull._registry.oci import Blueprint


class KindExecutor:
    def __init__(
        self,
        cluster: Cluster,
        undo_log: UndoLog,
        before: Snapshot,
        options: Options,
        features: NodeFeatures,
        own_images: Mapping[OwnImage, Blueprint],
    ) -> None:
        settings, self._privacy = options.settings, privacy_in_a_check(options)
        api, registry, timeout = cluster.api, cluster.registry, settings.timeout
        self.target = cluster.home.kubeconfig
        self._api, self._registry, self._options = api, registry, options
        self._check_health, self._pods = cluster.check_health, cluster.watch.pods
        self._undo_log, self._provider = undo_log, cluster.provider
        self._writer = ObjectWriter(api, self._undo_log, timeout)
        self._logins = RegistryLogins(registry, undo_log.revoke_later)
        self._secrets = ManualSecrets(self._writer.put)
        self._foreign = ForeignLogins(api, undo_log, timeout)
        self._installer = Installer(
            api, self._writer, self._logins, self._foreign, timeout, live=bool(own_images)
        )
        self._features = features

        def blueprint_for(image: str) -> Blueprint:
            own = self._options.own_image(image)
            return own_images[own] if own else cluster.blueprint()

        self._images = ServedImages(registry, cluster.evict, blueprint_for, undo_log.withdraw_later)
        self._operands = Operands(api, self._writer, self._undo_log, before)
        self._evidence = evidence = CheckEvidence(
            evidence_collector(cluster),
            lambda: self._operators.logs(),  # noqa: PLW0108 (they are made further down)
            self._operands.custom_resources if own_images else list,
        )
        node = mapping(api.get("v1", "Node", cluster.control_plane.name))
        observer = Observer(cluster.watch, registry, cluster.nodes, timeout)
        kubelet = RealKubelet(api, self._writer, self._images, observer, evidence, node, timeout)
        self._prober = Prober(kubelet, self._privacy)
        self._renamed: set[str] = set()
        """The names under which the user's own images are served, if not as they are written."""

        def is_own(image: str) -> bool:
            return self._options.own_image(image) is not None or image in self._renamed

        follow = functools.partial(RunningWorkload, api, cluster.watch, evidence, is_own)
        runnable = Runnable(is_own, node)
        self._exhibit = Exhibit(api, cluster.watch, self._writer, node, is_own, timeout)
        self._keep_cluster, self.is_kept = cluster.keep, False
        self._operators = Operators(
            api, self._writer, self._operands, runnable, follow, self._serve, timeout
        )
        quiet = settings.operator_wait
        self._settling = Settling(self._operators, self._operands, Activity(api), quiet, timeout)
        self._certificates = Certificates(self._put_secret, cluster.watch.pods)
        self._webhooks = Webhooks(
            api,
            self._writer,
            self._operators,
            self._certificates.authority_for,
            before.is_new,
            timeout,
        )

    def execute(self, step: Step) -> Iterator[Outcome]:
        match step:
            case CreateNamespace(name):
                self._installer.ensure_namespace(name)
            case Apply(resources, start):
                yield from self._apply(resources, start=start)
            case Delete(resources):
                self._writer.delete(each.ref for each in resources)
            case CreateSecrets(names):
                self._secrets.create(names, self._logins.accept(Credentials()))
            case DeleteSecrets(names):
                self._writer.delete(Ref("Secret", each.namespace, each.name) for each in names)
                for login in self._secrets.forget(names):
                    self._logins.revoke(login)
            case RevokeLogins(logins):
                for login in logins:
                    self._logins.revoke(login)
            case SwitchImages(images):
                self._options = replace(self._options, images=images)
                self._operands.inherit()
                self._operators.forget_the_old_version()
            case Milestone(doing, is_on_timelines):
                self._show(doing)
                if is_on_timelines:
                    self._evidence.mark(doing)
            case EvictImages():
                self._images.renew()
                self._prober.forget()
            case Probe(pods):
                yield from self._probe(pods)
            case RunHook(template, rotated):
                known = {each.id for each in self._operands.templates}
                if template.owner.is_a("Job", "Pod"):
                    self._operators.run_to_its_end(template)
                else:
                    self._operators.start(template)
                made = (each for each in self._operands.templates if each.id not in known)
                if not template.owner.origin.is_dependency:
                    yield from self._probe([(each, Phase(rotated=rotated)) for each in made])
            case AwaitOperators():
                yield from self._await_operators(step)
        yield from self._operators.runs

    def keep(self, template: PodTemplate) -> Kept:
        """The undo log stays too, so the next check starts by undoing all this."""
        self._serve(template)
        pod = self._exhibit.create(template)
        if self._options.images:
            self._operands.log_everything_new()
        self._undo_log.spare_from_sweeps()
        self._keep_cluster()
        self.is_kept = True
        kubectl = str(KUBECTL.path(self._options.settings)), f"--kubeconfig={self.target}"
        return Kept(pod["metadata"]["name"], kubectl)

    def clean_up(self) -> None:
        if self._options.images:
            self._undo_log.stop_operators()
            self._operands.log_everything_new()
        self._undo_log.undo(keep_images=True)  # a later probe evicts and replaces its image first
        restore_nodes(self._api)

    def _show(self, doing: str) -> None:
        """Without an operator, each phase is over in a moment."""
        if self._options.images:
            say(f"  {doing} ...", "dim")

    def _apply(self, resources: Sequence[Resource], *, start: bool) -> Iterator[Outcome]:
        """What a webhook may admit comes last, once that answers."""
        configurations = [each for each in resources if each.is_a(*WEBHOOKS)]
        workloads = [PodTemplate.of(each) for each in resources if is_workload(each)]
        due = [each for each in workloads if start and self._options.really_runs(each)]
        later = {each.owner for each in workloads if self._options.images}
        later.update(r for r in resources if any(may_admit(each, r) for each in configurations))
        self._operands.expect_names_from(resources)
        for resource in (each for each in resources if each not in later):
            yield from self._installer.install(resource)
        self._installer.await_definitions()
        if self._options.images:
            yield from self._certificates.issue(resources)
        for template in due:
            self._ensure_namespaces([template.namespace])
            self._operators.start(template)
        for each in configurations:
            yield from self._webhooks.install(each)
        if self._options.images:
            self._operators.await_started()
            yield from self._webhooks.await_answers()
        for resource in (each for each in resources if each in later):
            yield from self._installer.install(resource)
        self._operators.expect_work_on(resources)

    def _await_operators(self, step: AwaitOperators) -> Iterator[Outcome]:
        outcomes: list[Outcome] = []

        def meanwhile() -> bool:
            self._check_health()
            return self._installer.install_newly_defined(outcomes)

        self._show("Waiting for the operators to fall silent")
        seconds = self._settling.wait(step, meanwhile)
        yield from outcomes
        if step.after is After.DEPENDENCIES:
            self._operators.disregard_work_so_far()
            yield from self._webhooks.await_answers()
            return
        yield Watched(seconds, self._settling.quiet_seconds, self._features)
        yield from self._installer.still_undefined()
        made = self._operands.unattended_resources()
        yield Rendered(made, embedded := pod_templates(made))
        phase = Phase(rotated=step.after is After.ROTATION)
        operands = self._operands.as_their_pods_are(self._pods())
        yield from self._probe([(each, phase) for each in (*operands, *embedded)])

    def _probe(self, pods: Sequence[tuple[PodTemplate, Phase]]) -> Iterator[Outcome]:
        self._ensure_namespaces(each.namespace for each, _ in pods)
        if self._options.images:
            self._prober.forget()
            self._accept_logins_in({each.namespace for each, _ in pods})
            yield from self._webhooks.await_answers()
        pods, unknown = Injection(self._api, self._view()).admit(pods)
        yield from unknown
        images = [container.image for each, _ in pods for container in each.containers]
        self._secrets.cover(images)
        yield from renaming_notes(images)
        may_create, is_watched = AccessReviews(self._api).may_create, has_admission_rules(self._api)
        yield from self._prober.probe(pods, self._view(), may_create, by_metadata=is_watched)

    def _view(self) -> PullSecretView:
        return PullSecretView(
            self._items, self._registry.accepts, self._provider, self._logins.as_written
        )

    def _items(self, kind: str, namespace: str) -> list[Object]:
        """Less the accounts that only a kept cluster has. An operator may take one as its own."""
        return [
            each
            for each in self._api.items("v1", kind, namespace)
            if self._options.images
            or not self._foreign.includes_account(each)
            or self._writer.has_written(each)
        ]

    def _accept_logins_in(self, namespaces: Iterable[str]) -> None:
        """An operator may write a pull secret of its own, from a login in the values."""
        for namespace in filter(is_dns_label, namespaces):
            for secret in self._api.items("v1", "Secret", namespace):
                self._logins.accept_those_of(secret)

    def _put_secret(self, secret: Object) -> None:
        self._installer.ensure_namespace(secret["metadata"]["namespace"])
        self._writer.put(secret)

    def _ensure_namespaces(self, names: Iterable[str]) -> None:
        for name in filter(is_dns_label, names):  # a probe says if a name is not valid
            self._installer.ensure_namespace(name)

    def _serve(self, template: PodTemplate) -> None:
        images = [each.image for each in template.containers if parsed(each.image)]
        self._secrets.cover(images)
        self._accept_logins_in([template.namespace])
        self._renamed.update(served_name(each) for each in images if self._options.own_image(each))
        self._images.serve({image: self._privacy.is_public(image) for image in images})
