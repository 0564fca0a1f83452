"""Who creates a cluster and who removes it, when any number of processes may share it.

Each user holds the `users` lock shared. The first in creates the cluster, or replaces a broken
one, and the last out removes it unless it is kept. The `life` lock orders arrivals and departures.
"""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path

from kindpull._cluster import inventory, kept_sandboxes, readiness, workers
from kindpull._cluster.cluster import Cluster, stopped_containers
from kindpull._cluster.creation import create
from kindpull._cluster.fitness import damage, difference
from kindpull._cluster.leftovers import sweep
from kindpull._cluster.state import Home, State, known_names
from kindpull._config.settings import Settings
from kindpull._docker.engine import engine
from kindpull._host.errors import InfrastructureError, UsageError
from kindpull._host.policy import DEFAULT_POLICY
from kindpull._host.progress import say, step
from kindpull._host.signals import uninterrupted
from kindpull._host.versions import require_supported
from kindpull._host.waiting import NotYet, WaitTimeout, wait_for


@contextlib.contextmanager
def using_cluster(settings: Settings, *, tidy: bool = True) -> Iterator[Cluster]:
    """The cluster of that name, started if need be. Without `tidy` another process will tidy."""
    if settings.kubernetes:
        require_supported(settings.kubernetes)
    engine()
    home = Home(settings.name)
    users = home.lock("users")
    cluster = None
    try:
        with _life(home):
            alone = users.try_acquire()
            cluster = Cluster(home, settings, _find_or_create(home, settings, alone=alone))
            if alone and cluster.state.littered:
                sweep(cluster)
            cluster.remember(kept=cluster.state.kept or settings.keep)
            users.acquire("the cluster", shared=True)
            if settings.workers is not None:
                _resize(cluster, settings.workers)
        yield cluster
    except InfrastructureError:
        if cluster:
            _blame_a_stopped_container(cluster)
        raise
    finally:
        with uninterrupted():
            if cluster:
                cluster.close()
            users.release()
            if tidy:
                leave(settings, cleanly=cluster is not None)


def leave(settings: Settings, *, cleanly: bool = True) -> None:
    """If nobody is using the cluster, remove it, or tidy a kept one and restore its policy."""
    home = Home(settings.name)
    life, users = home.lock("life"), home.lock("users")
    if cleanly:
        life.acquire("another kindpull to join or leave the cluster")
    elif not life.try_acquire():
        return
    try:
        if not users.try_acquire():
            return
        state = home.load()
        if state is None or not state.kept:
            _remove(home)
        elif kept_sandboxes.notes(home.folder):
            return  # someone will look at it as the failed test left it
        elif cleanly and not stopped_containers(home.name, state.workers):
            cluster = Cluster(home, settings, state)
            if state.applied is not state.policy:
                with cluster.hold(state.policy):
                    pass
            if state.littered:
                sweep(cluster)
                cluster.remember(littered=False)
    finally:
        users.release()
        life.release()


def existing_cluster(settings: Settings) -> Cluster:
    """For looking only: it starts nothing and keeps nothing alive."""
    engine()
    home = Home(settings.name)
    if (state := home.load()) is None:
        raise InfrastructureError(
            f"There is no cluster named {home.name!r}.", "`kindpull up` starts one."
        )
    cluster = Cluster(home, settings, state)
    cluster.check_health()
    return cluster


def take_down(name: str) -> bool:
    """Remove whatever there is of a cluster, and say whether there was anything."""
    engine()
    home = Home(name)
    with _life(home), uninterrupted():
        return _remove(home)


def all_names() -> list[str]:
    return sorted(known_names() | inventory.clusters().keys())


def _blame_a_stopped_container(cluster: Cluster) -> None:
    """A request fails a moment before Docker reports the death that made it fail."""

    def attempt() -> None:
        cluster.check_health()
        raise NotYet

    with contextlib.suppress(WaitTimeout):
        wait_for("a container to stop", attempt, timeout=2, interval=0.2)


def _life(home: Home) -> contextlib.AbstractContextManager[None]:
    return home.lock("life").held(f"another kindpull to start or remove {home.name!r}")


def _remove(home: Home) -> bool:
    found = not inventory.other_owner(home) and bool(
        home.name in inventory.clusters() or inventory.own_containers(home.name)
    )
    home.clear()  # first, so that a crash halfway leaves nothing that looks whole
    if found:
        with step(f"Removing the cluster {home.name!r}"):
            inventory.remove(home.name)
    home.remove()
    return found


def _find_or_create(home: Home, settings: Settings, *, alone: bool) -> State:
    inventory.require_name_free_or_own(home)
    state = home.load()
    broken = damage(home, state)
    differs = state and difference(state, settings)
    if state and not (broken or differs):
        own = f" and the programs of {state.binaries.source}" if state.binaries else ""
        say(f"Using the running cluster {home.name!r} with Kubernetes {state.kubernetes}{own}")
        return state
    if state and not broken and (state.kept or not alone):
        raise UsageError(
            f"The running cluster {home.name!r} has {differs}.",
            f"Run `kindpull down --name {home.name}` first, or choose another name with --name.",
        )
    if not alone:
        raise InfrastructureError(
            f"Another run is using the cluster {home.name!r}, but {broken}.",
            "Try again when that run has ended, or choose another name with --name.",
        )
    if state or home.name in inventory.clusters():
        say(f"Replacing the cluster {home.name!r}: {broken or f'it has {differs}'}")
    home.clear()
    inventory.remove(home.name)
    heir = state if state and state.kept else None
    fresh = create(home, _like(heir, settings) if heir and not differs else settings)
    if heir:
        fresh = dataclasses.replace(fresh, kept=True, policy=heir.policy)
    home.save(fresh)
    return fresh


def _like(state: State, settings: Settings) -> Settings:
    if state.binaries and not settings.node_binaries:
        settings = dataclasses.replace(settings, node_binaries=Path(state.binaries.source))
    if settings.kubernetes:
        return settings
    return dataclasses.replace(settings, node_image=state.node_image)


def _resize(cluster: Cluster, count: int) -> None:
    wanted = tuple(f"{cluster.name}-worker{n if n > 1 else ''}" for n in range(1, count + 1))
    have = cluster.state.workers
    if wanted == have:
        return
    cluster.expect_litter()  # a node counts as lasting only once it has joined
    with cluster.hold(DEFAULT_POLICY, exclusive=True):
        cluster.remember(workers=tuple(name for name in have if name in wanted))
        for name in set(have) - set(wanted):
            workers.remove(cluster.api, cluster.nodes.pop(name).name)
        for name in (name for name in wanted if name not in have):
            with step(f"Adding the node {name}"):
                cluster.nodes[name] = workers.join(cluster.control_plane, name, DEFAULT_POLICY)
                readiness.await_ready(cluster.api, cluster.nodes[name])
        cluster.remember(workers=wanted)
