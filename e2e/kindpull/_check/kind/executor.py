"""Takes each step on the cluster, and gives each of its parts the little that it uses."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence

from kindpull._analysis.notes import Note, Topic
from kindpull._analysis.outcomes import Outcome, Phase
from kindpull._check.kind.access_review import AccessReviews
from kindpull._check.kind.images import ServedImages, renaming_notes
from kindpull._check.kind.installer import WEBHOOKS, Installer, has_admission_rules
from kindpull._check.kind.kubelet import RealKubelet
from kindpull._check.kind.logins import RegistryLogins
from kindpull._check.kind.operands import Operands
from kindpull._check.kind.operators import Operators
from kindpull._check.kind.running import RunningWorkload
from kindpull._check.kind.snapshot import Snapshot
from kindpull._check.kind.undo_log import UndoLog
from kindpull._check.kind.writer import ObjectWriter
from kindpull._check.manual_secrets import ManualSecrets
from kindpull._check.options import Options, OwnImage
from kindpull._check.prober import Prober
from kindpull._check.pull_secret_view import PullSecretView
from kindpull._check.steps import (
    Apply,
    AwaitOperators,
    CreateNamespace,
    CreateSecrets,
    Delete,
    DeleteSecrets,
    EvictImages,
    Probe,
    RunHook,
    Step,
)
from kindpull._cluster.cluster import Cluster
from kindpull._objects.credentials import Credentials
from kindpull._objects.images import parsed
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
        options: Options,
        own_images: Mapping[OwnImage, Blueprint],
    ) -> None:
        api, registry, timeout = cluster.api, cluster.registry, cluster.settings.timeout
        self.target = cluster.home.kubeconfig
        self._api, self._registry, self._options = api, registry, options
        self._check_health = cluster.check_health
        self._undo_log = undo_log
        self._writer = ObjectWriter(api, self._undo_log, timeout)
        self._logins = RegistryLogins(registry, undo_log.revoke_later)
        self._secrets = ManualSecrets(self._writer.put)
        self._installer = Installer(api, self._writer, self._logins, timeout, live=bool(own_images))
        self._services: list[Resource] = []

        def blueprint_for(image: str) -> Blueprint:
            own = options.own_image(image)
            return own_images[own] if own else cluster.blueprint()

        self._images = ServedImages(registry, cluster.evict, blueprint_for)
        evidence = evidence_collector(cluster)
        node = mapping(api.get("v1", "Node", cluster.control_plane.name))
        observer = Observer(cluster.watch, registry, cluster.nodes, timeout)
        kubelet = RealKubelet(api, self._writer, self._images, observer, evidence, node, timeout)
        self._prober = Prober(kubelet, options.is_public)
        before = Snapshot.of(api) if own_images else Snapshot(api, {})  # it is slow to take
        self._operands = Operands(api, self._writer, self._undo_log, before)
        self._operators = Operators(
            api,
            self._writer,
            self._operands,
            functools.partial(RunningWorkload, api, cluster.watch, evidence),
            self._serve,
            lambda image: options.own_image(image) is not None,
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
            case EvictImages():
                self._images.renew()
                self._prober.forget()
            case Probe(pods):
                admitted = [(self._installer.as_admitted(each), phase) for each, phase in pods]
                yield from self._probe(admitted)
            case RunHook(template, rotated):
                known = {each.id for each in self._operands.templates}
                if template.owner.is_a("Job", "Pod"):
                    self._operators.run_to_its_end(template)
                else:
                    self._operators.start(template)
                made = (each for each in self._operands.templates if each.id not in known)
                yield from self._probe([(each, Phase(rotated=rotated)) for each in made])
            case AwaitOperators(old_secrets):
                self._operators.settle(old_secrets, self._check_health)
                phase = Phase(rotated=bool(old_secrets))
                yield from self._probe([(each, phase) for each in self._operands.templates])
        yield from self._operators.runs

    def clean_up(self) -> None:
        if self._options.images:
            self._undo_log.stop_operators()
            self._operands.log_everything_new()
        self._undo_log.undo()
        self._images.withdraw()

    def _apply(self, resources: Sequence[Resource], *, start: bool) -> Iterator[Outcome]:
        for resource in resources:
            yield from self._installer.install(resource)
            if (
                start
                and is_workload(resource)
                and self._options.really_runs(PodTemplate.of(resource))
            ):
                self._ensure_namespaces([resource.namespace])
                self._operators.start(PodTemplate.of(resource))
        self._installer.await_definitions()
        self._services += [each for each in resources if each.is_a("Service")]
        served = {(s.namespace, s.name) for s in self._services if self._operators.serves(s)}
        has_webhook = False
        for each in (each for each in resources if each.is_a(*WEBHOOKS)):
            any_kept, any_left_out = self._installer.install_webhooks(each, served)
            has_webhook |= any_kept
            if any_left_out:
                yield Note(Topic.NO_SERVER, str(each.ref))
        # A webhook may add pull secrets, so it must be up before any probe.
        self._operators.await_started(ready=has_webhook)

    def _probe(self, pods: Sequence[tuple[PodTemplate, Phase]]) -> Iterator[Outcome]:
        images = [container.image for each, _ in pods for container in each.containers]
        self._secrets.cover(images)
        self._ensure_namespaces(each.namespace for each, _ in pods)
        view = PullSecretView(functools.partial(self._api.items, "v1"), self._registry.accepts)
        if self._options.images:
            self._prober.forget()
            # An operator may write a pull secret of its own, from a login in the values.
            for namespace in filter(is_dns_label, {each.namespace for each, _ in pods}):
                for secret in view.by_name("Secret", namespace).values():
                    self._logins.accept_those_of(secret)
        yield from renaming_notes(images)
        may_create, is_watched = AccessReviews(self._api).may_create, has_admission_rules(self._api)
        yield from self._prober.probe(pods, view, may_create, by_metadata=is_watched)

    def _ensure_namespaces(self, names: Iterable[str]) -> None:
        for name in filter(is_dns_label, names):  # a probe says if a name is not valid
            self._installer.ensure_namespace(name)

    def _serve(self, template: PodTemplate) -> None:
        images = [each.image for each in template.containers if parsed(each.image)]
        self._secrets.cover(images)
        self._images.clear_cache_of(images)
        for image in images:
            self._images.serve(image, public=self._options.is_public(image))
