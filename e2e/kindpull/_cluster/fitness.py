"""Whether a cluster that was found can be used: is it whole, and is it the one asked for?"""

from kindpull._cluster.cluster import stopped_containers
from kindpull._cluster.images import is_version
from kindpull._cluster.node_binaries import checksum
from kindpull._cluster.state import Home, State
from kindpull._config.settings import Settings
from kindpull._host.errors import InfrastructureError
from kindpull._host.waiting import NotYet, WaitTimeout, wait_for
from kindpull._kube.api import Api

_RECOVERY_SECONDS = 45
"""Long enough for a node that has just been restarted to come back."""


def damage(home: Home, state: State | None) -> str | None:
    if state is None:
        return "it was never finished"
    if stopped := stopped_containers(home.name, state.workers):
        return f"{stopped[0]} is not running"
    if lost := [path for path in (home.kubeconfig, home.folder / "password") if not path.exists()]:
        return f"its {lost[0].name} file is gone"

    def answering() -> None:
        try:
            Api(home.kubeconfig).text("/readyz")
        except InfrastructureError as error:
            raise NotYet(error.cause) from None

    try:
        wait_for("its API server", answering, timeout=_RECOVERY_SECONDS, interval=0.5)
    except WaitTimeout:
        return f"its API server has not been ready for {_RECOVERY_SECONDS} s"
    return None


def difference(state: State, settings: Settings) -> str | None:
    if settings.kubernetes and not is_version(state.kubernetes, settings.kubernetes):
        return f"Kubernetes {state.kubernetes}, not {settings.kubernetes}"
    if settings.node_image not in (None, state.node_image):
        return f"the node image {state.node_image}, not {settings.node_image}"
    if not settings.node_image and settings.images == ("pull" if state.built else "build"):
        return f"the node image {state.node_image}, which --images {settings.images} would not use"
    if (folder := settings.node_binaries) and not state.binaries:
        return f"the node image's own programs, not those of {folder}"
    if folder and state.binaries and state.binaries.checksum != checksum(folder):
        return f"other programs than {folder} holds now"
    return None
