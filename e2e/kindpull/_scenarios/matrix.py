"""Runs the cells of one policy together. Each has an image ID, and so a record, of its own."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from kindpull._analysis.pull_outcome import PullOutcome
from kindpull._cluster.kubelet import ALLOWLISTED_FOLDER
from kindpull._host.errors import InfrastructureError
from kindpull._host.waiting import NotYet
from kindpull._kube import templates
from kindpull._kube.api import Object
from kindpull._objects.credentials import Credentials
from kindpull._objects.pull_secrets import LEGACY_DOCKERCFG, secret_data
from kindpull._pulls.observe import Observation, container_status
from kindpull._pulls.workspace import Workspace
from kindpull._registry.oci import Blueprint
from kindpull._registry.routes import OWN_HOSTS
from kindpull._report.model import Evidence
from kindpull._scenarios.cells import Cell, Holding, ImageOrigin

_CONTAINERS_PER_POD = 6  # each has up to four events, and the kubelet drops a pod's after 25
_SIDE_LOADED = (ImageOrigin.SIDE_LOADED, ImageOrigin.OTHER_NAME)
_PULLED_BEFORE = (ImageOrigin.ANONYMOUS, ImageOrigin.PULLED, ImageOrigin.OTHER_NAME)
_EVENTS = {
    (PullOutcome.CACHED, False): "already present on machine",
    (PullOutcome.PULLED, True): "Successfully pulled",
    (PullOutcome.DENIED, True): "Failed to pull image",
    (PullOutcome.DENIED, False): "is not present with pull policy of Never",
    (PullOutcome.ABSENT, False): "is not present with pull policy of Never",
}


@dataclass(frozen=True)
class CellResult:
    seen: Observation
    evidence: Evidence | None


@dataclass(frozen=True)
class _Trial:
    """One cell's container."""

    cell: Cell
    pod: Object
    container: str


def run_cells(space: Workspace, cells: Sequence[Cell]) -> dict[Cell, CellResult]:
    images = {cell: _name(space, cell) for cell in cells}
    first_names = {
        c: _name(space, c) if c.origin is ImageOrigin.OTHER_NAME else images[c] for c in cells
    }
    blueprints = {cell: space.cluster.blueprint().renewed() for cell in cells}
    served = {names[cell]: blueprints[cell] for names in (images, first_names) for cell in cells}
    loaded = {images[c]: blueprints[c] for c in cells if c.origin in _SIDE_LOADED}
    _place(space, served, loaded)
    edited = _create_secrets(space)
    _warm_up(space, {cell: first_names[cell] for cell in cells if cell.origin in _PULLED_BEFORE})
    space.cluster.api.patch(edited, {"data": secret_data(Credentials(), OWN_HOSTS)})

    trials = _start(
        space,
        "cell",
        cells,
        secret=lambda cell: cell.holding,
        container=lambda name, cell: templates.container(name, images[cell], cell.pull_policy),
    )
    return {trial.cell: _result(space, trial) for trial in trials}


def _name(space: Workspace, cell: Cell) -> str:
    folder = ALLOWLISTED_FOLDER if cell.listed else "images"
    return space.image_name(public=cell.origin is ImageOrigin.ANONYMOUS, folder=folder)


def _place(
    space: Workspace, served: Mapping[str, Blueprint], side_loaded: Mapping[str, Blueprint]
) -> None:
    def publish(name: str) -> None:
        space.cluster.registry.publish(name, served[name], renew=False)

    with ThreadPoolExecutor(4) as pool:
        loading = pool.submit(space.cluster.control_plane.side_load, side_loaded)
        list(pool.map(publish, served))
        loading.result()


def _create_secrets(space: Workspace) -> Object:
    """One for each way of holding credentials, named after it. Returns the one to be edited."""
    first = space.user()
    space.secret(Holding.SAME_SECRET, first, OWN_HOSTS)
    space.secret(Holding.SAME_CREDENTIALS, first, OWN_HOSTS)
    space.secret(Holding.OTHER_USER, space.user(), OWN_HOSTS)
    space.secret(Holding.WRONG_PASSWORD, Credentials(first.username), OWN_HOSTS)
    space.secret(Holding.OTHER_HOST, first, ["registry.example.com"])
    space.secret(Holding.OPAQUE, first, OWN_HOSTS, "Opaque")
    space.secret(Holding.DOCKERCFG, first, OWN_HOSTS, LEGACY_DOCKERCFG)
    return space.secret(Holding.EDITED, first, OWN_HOSTS)


def _warm_up(space: Workspace, images: Mapping[Cell, str]) -> None:
    trials = _start(
        space,
        "warm-up",
        list(images),
        secret=lambda cell: (
            Holding.NONE if cell.origin is ImageOrigin.ANONYMOUS else cell.first_secret
        ),
        container=lambda name, cell: templates.container(name, images[cell], pull_only=True),
    )
    for trial in trials:
        seen = space.observer.wait(trial.pod["metadata"]["uid"], trial.container, trial.cell.id)
        if seen.outcome is not PullOutcome.PULLED:
            raise InfrastructureError(
                f"The first pull for the cell {trial.cell.id} gave '{seen.outcome}': {seen.detail}"
            )


def _start(
    space: Workspace,
    purpose: str,
    cells: Sequence[Cell],
    secret: Callable[[Cell], Holding],
    container: Callable[[str, Cell], Object],
) -> Iterator[_Trial]:
    """Cells with the same secret share a pod. A pod is deleted once its trials have been taken."""
    groups = []
    for holding, same in itertools.groupby(sorted(cells, key=secret), secret):
        members = list(same)
        starts = range(0, len(members), _CONTAINERS_PER_POD)
        groups += [(holding, members[at : at + _CONTAINERS_PER_POD]) for at in starts]
    pods = [
        space.probe(
            f"{purpose}-{number}-{holding}",
            [container(f"c{place}", cell) for place, cell in enumerate(group)],
            [] if holding is Holding.NONE else [holding],
        )
        for number, (holding, group) in enumerate(groups)
    ]
    for pod, (_, group) in zip(pods, groups, strict=True):
        yield from (_Trial(cell, pod, f"c{place}") for place, cell in enumerate(group))
        if not space.lasting:
            space.cluster.api.delete(pod)


def _result(space: Workspace, trial: _Trial) -> CellResult:
    """A cell's outcome counts only with the container's readiness and the kubelet's event."""
    uid, watch = trial.pod["metadata"]["uid"], space.cluster.watch
    seen = space.observer.wait(uid, trial.container, trial.cell.id)

    def confirmed() -> None:
        if seen.outcome.usable and not container_status(watch.pod(uid) or {}, trial.container).get(
            "ready"
        ):
            raise NotYet("the container has its image but is not ready")
        wanted = _EVENTS.get((seen.outcome, seen.asked_registry), "")
        if not any(
            e.container == trial.container and wanted in e.message for e in watch.events(uid)
        ):
            raise NotYet(f"there is no event with {wanted!r}")

    watch.wait(f"the cell {trial.cell.id}", confirmed, timeout=space.cluster.settings.timeout)
    expected = trial.cell.expected()
    agrees = (seen.outcome, seen.asked_registry) == (expected.outcome, expected.asks_registry)
    return CellResult(seen, None if agrees else space.evidence.collect([trial.pod]))
