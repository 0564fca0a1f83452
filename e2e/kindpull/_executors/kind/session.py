"""A command's turn on the cluster: proved sound for it, and left as it was afterwards."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

from kindpull._cluster.cluster import Cluster
from kindpull._cluster.lifecycle import using_cluster
from kindpull._cluster.node_labels import label_node, restore_nodes
from kindpull._config.options import Options
from kindpull._config.resolving import node_features
from kindpull._config.settings import Settings
from kindpull._docker.engine import engine
from kindpull._executors.kind.executor import KindExecutor
from kindpull._executors.kind.snapshot import Snapshot
from kindpull._executors.kind.undo_log import UNDO_FILE, UndoLog
from kindpull._host.errors import Exit, InfrastructureError, KindpullError, UsageError
from kindpull._host.policy import DEFAULT_POLICY
from kindpull._host.progress import step
from kindpull._host.signals import uninterrupted
from kindpull._objects.credentials import Credentials
from kindpull._objects.node_credentials import NodeCredentials
from kindpull._pulls import control
from kindpull._registry.local_images import local_image
from kindpull._report.model import Report

_SNAPSHOT_FILE = "check-snapshot.json"


class Session:
    """The cluster is started when the first release needs it, and held until `stack` ends."""

    def __init__(
        self,
        settings: Settings,
        report: Report,
        stack: contextlib.ExitStack,
    ) -> None:
        self._settings, self._report, self._stack = settings, report, stack
        self._own_image = functools.cache(lambda local: stack.enter_context(local_image(local)))
        self._login = Credentials()
        """The nodes' own."""
        self._is_first = True

    @contextlib.contextmanager
    def executor(self, options: Options) -> Iterator[KindExecutor]:
        """What it did is undone afterwards, so no release sees anything of another."""
        node = node_features(options.settings)
        own_images = {
            own: self._own_image(own.local) for own in (*options.images, *options.old_images)
        }
        cluster, undo_log, finish_proof = self._started
        if own_images or options.node_credentials:  # either could upset it
            finish_proof()
        if own_images:  # an operator's pods would meet the images of earlier releases
            undo_log.undo()
        self._provide(options.node_credentials)
        if node or own_images:
            label_node(cluster.api, cluster.control_plane.name, node)
        snapshot = cluster.home.folder / _SNAPSHOT_FILE
        before = Snapshot.of(cluster.api) if own_images else Snapshot(cluster.api, {})  # it is slow
        doing, self._is_first = step if self._is_first else contextlib.nullcontext, False
        with before.kept_in(snapshot) if own_images else contextlib.nullcontext():
            executor = KindExecutor(cluster, undo_log, before, options, node, own_images)

            def clean_up() -> None:
                if executor.is_kept:
                    return
                with doing("Removing what the check created"):
                    executor.clean_up()
                    snapshot.unlink(missing_ok=True)

            with (
                _cleaned_up(cluster, clean_up),
                doing("Installing, and probing every pod template"),
            ):
                yield executor
                finish_proof()

    @functools.cached_property
    def _started(self) -> tuple[Cluster, UndoLog, Callable[[], None]]:
        _require_docker()
        try:
            cluster = self._stack.enter_context(using_cluster(self._settings))
        except UsageError as error:
            raise UnfitCluster(error.cause, error.remedy) from None
        policy = self._settings.policy or DEFAULT_POLICY
        # Exclusive, because the input chooses its own namespaces and cluster-wide names.
        self._stack.enter_context(cluster.hold(policy, exclusive=True))
        self._report.cluster = cluster.facts()
        # First, since it undoes what a killed check left.
        undo_log = UndoLog(
            cluster.api,
            cluster.registry.remove_user,
            functools.partial(_withdraw, cluster),
            cluster.home.folder / UNDO_FILE,
            self._settings.timeout,
        )
        Snapshot.undo_a_killed_check(cluster.api, cluster.home.folder / _SNAPSHOT_FILE, undo_log)
        self._stack.enter_context(_cleaned_up(cluster, undo_log.remove_kept_images))
        restore_nodes(cluster.api)
        cluster.expect_litter()
        return cluster, undo_log, control.begin_proof(cluster)

    def _provide(self, patterns: tuple[str, ...]) -> None:
        cluster, undo_log, _ = self._started
        wanted = NodeCredentials(patterns, self._login) if patterns else None
        if wanted:
            undo_log.revoke_later(self._login.username)
            cluster.registry.add_user(self._login)
        if wanted != cluster.provider:
            with step("Changing the kubelet's credential provider"):
                cluster.provide(wanted)


class UnfitCluster(KindpullError):
    """The cluster's settings are wrong, which is no one release's fault."""

    exit_code = Exit.USAGE


@contextlib.contextmanager
def _cleaned_up(cluster: Cluster, clean_up: Callable[[], None]) -> Iterator[None]:
    clean_up = uninterrupted()(clean_up)
    try:
        yield
    except UsageError:  # the next release must start clean
        clean_up()
        raise
    except BaseException:
        # The cluster may be what failed, and the next check undoes whatever is left.
        with contextlib.suppress(InfrastructureError):
            cluster.check_health()
            clean_up()
        raise
    clean_up()


def _withdraw(cluster: Cluster, images: Mapping[str, Mapping[str, str]]) -> None:
    with ThreadPoolExecutor(1) as pool:
        eviction = pool.submit(cluster.evict, images)
        for name, set_aside in images.items():
            cluster.registry.put_back(name, set_aside)
        eviction.result()


def _require_docker() -> None:
    try:
        engine()
    except InfrastructureError as error:
        offer = "With no Docker, `kindpull check --predict` works the verdicts out instead."
        raise InfrastructureError(error.cause, f"{error.remedy}\n{offer}") from None
