"""A cluster's folder on this machine: what kindpull remembers of it, and its locks."""

import dataclasses
import json
import shutil
from dataclasses import dataclass

from kindpull._cluster.node_binaries import NodeBinaries
from kindpull._host.errors import UsageError
from kindpull._host.folders import state_folder, write_atomically
from kindpull._host.locks import FileLock
from kindpull._host.policy import Policy

SCHEMA = 1


@dataclass(frozen=True)
class State:
    """Written once a cluster is whole. Containers without it are a dead run's leftovers."""

    node_image: str
    node_image_id: str
    built: bool
    kubernetes: str
    policy: Policy
    """The policy that the cluster rests in between runs."""
    applied: Policy | None
    """The policy that kindpull last gave the kubelets; None while it is changing."""
    kept: bool = False
    workers: tuple[str, ...] = ()
    switches: int = 0
    """How often the kubelets have been restarted."""
    littered: bool = False
    """Whether it may hold temporary objects. The last user out, or the next in, sweeps them."""
    binaries: NodeBinaries | None = None

    def version_of(self, program: str) -> str:
        return (self.binaries.versions if self.binaries else {}).get(program, self.kubernetes)


class Home:
    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = state_folder() / name
        self.kubeconfig = self.folder / "kubeconfig"
        self._state = self.folder / "state.json"

    def lock(self, purpose: str) -> FileLock:
        return FileLock(self.folder / f"{purpose}.lock")

    def load(self) -> State | None:
        try:
            stored = json.loads(self._state.read_text())
            if (schema := stored.pop("schema")) > SCHEMA:
                raise UsageError(
                    f"The cluster {self.name!r} was started by a newer kindpull (state {schema}).",
                    f"Upgrade kindpull, or run `kindpull down --name {self.name}`.",
                )
            state = State(**stored)
            return dataclasses.replace(
                state,
                policy=Policy(state.policy),
                applied=Policy(state.applied) if state.applied else None,
                workers=tuple(state.workers),
                binaries=NodeBinaries(**stored["binaries"]) if state.binaries else None,
            )
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return None

    def save(self, state: State) -> None:
        stored = {"schema": SCHEMA, **dataclasses.asdict(state)}
        if not state.binaries:  # an earlier kindpull can then still use the cluster
            del stored["binaries"]
        write_atomically(self._state, json.dumps(stored, indent=2) + "\n")

    def clear(self) -> None:
        """Forget the cluster, but keep the locks, which others may be holding."""
        self._state.unlink(missing_ok=True)
        for path in self.folder.iterdir():
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            elif path.suffix != ".lock":
                path.unlink(missing_ok=True)

    def remove(self) -> None:
        """Renamed first, so that whoever takes the name next finds a folder of their own."""
        doomed = self.folder.with_name(f".{self.name}.removed")
        shutil.rmtree(doomed, ignore_errors=True)
        shutil.rmtree(self.folder.rename(doomed), ignore_errors=True)


def known_names() -> set[str]:
    return {path.name for path in state_folder().glob("[!.]*/")}
