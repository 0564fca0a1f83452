"""A check's turn on the cluster: proved sound before it, and left as it was afterwards."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path

from kindpull._check.kind.executor import KindExecutor
from kindpull._check.kind.snapshot import Snapshot
from kindpull._check.kind.undo_log import UndoLog
from kindpull._check.options import Options
from kindpull._cluster.cluster import Cluster
from kindpull._cluster.lifecycle import using_cluster
from kindpull._cluster.node_labels import label_node, restore_nodes
from kindpull._docker.engine import engine
from kindpull._host.errors import InfrastructureError
from kindpull._host.policy import DEFAULT_POLICY
from kindpull._host.progress import step
from kindpull._host.settings import Settings
from kindpull._host.signals import uninterrupted
from kindpull._objects.credentials import Credentials
from kindpull._objects.node_credentials import NodeCredentials
from kindpull._objects.node_features import NodeFeatures
from kindpull._pulls import control
from kindpull._registry.local_images import local_image
from kindpull._report.model import Report

_UNDO_FILE = "check-ledger.jsonl"
"""A kept cluster may hold one from any release, so the name stays."""
_SNAPSHOT_FILE = "check-snapshot.json"


@contextlib.contextmanager
def on_kind(
    options: Options, node: NodeFeatures, settings: Settings, report: Report
) -> Iterator[KindExecutor]:
    with contextlib.ExitStack() as stack:
        own_images = {own: stack.enter_context(local_image(own.local)) for own in options.images}
        _require_docker()
        cluster = stack.enter_context(using_cluster(settings))
        # Exclusive, because the input chooses its own namespaces and cluster-wide names.
        stack.enter_context(cluster.hold(DEFAULT_POLICY, exclusive=True))
        report.cluster = cluster.facts()
        # First, since it undoes what a killed check left.
        file = cluster.home.folder / _UNDO_FILE
        withdraw = functools.partial(_withdraw, cluster)
        undo_log = UndoLog(
            cluster.api, cluster.registry.remove_user, withdraw, file, settings.timeout
        )
        snapshot = cluster.home.folder / _SNAPSHOT_FILE
        Snapshot.undo_a_killed_check(cluster.api, snapshot, undo_log)
        restore_nodes(cluster.api)
        cluster.expect_litter()
        control.prove(cluster)
        if options.node_credentials:
            with step("Giving the kubelet a credential provider"):
                login = Credentials()
                undo_log.revoke_later(login.username)
                cluster.registry.add_user(login)
                cluster.provide(NodeCredentials(options.node_credentials, login))
        if node or own_images:
            label_node(cluster.api, cluster.control_plane.name, node)
        before = Snapshot(cluster.api, {})
        if own_images:  # it is slow to take
            before = Snapshot.of(cluster.api)
            stack.enter_context(before.kept_in(snapshot))
        executor = KindExecutor(cluster, undo_log, before, options, node, own_images)
        try:
            with step("Installing, and probing every pod template"):
                yield executor
        except BaseException:
            # The cluster may be what failed, and the next check undoes whatever is left.
            with contextlib.suppress(InfrastructureError):
                cluster.check_health()
                _clean_up(executor, snapshot)
            raise
        _clean_up(executor, snapshot)


def _withdraw(cluster: Cluster, images: set[str]) -> None:
    for name in images:
        cluster.registry.withdraw(name)
    cluster.evict(images)


def _require_docker() -> None:
    try:
        engine()
    except InfrastructureError as error:
        offer = "With no Docker, `kindpull check --predict` works the verdicts out instead."
        raise InfrastructureError(error.cause, f"{error.remedy}\n{offer}") from None


def _clean_up(executor: KindExecutor, snapshot: Path) -> None:
    with uninterrupted(), step("Removing what the check created"):
        executor.clean_up()
        snapshot.unlink(missing_ok=True)
