"""The control experiment: no verdict is worth anything unless this one comes out right.

The caller holds the cluster.
"""

import functools
from collections.abc import Callable

from kindpull._analysis.pull_outcome import PullOutcome
from kindpull._cluster.cluster import Cluster
from kindpull._host.errors import InfrastructureError
from kindpull._host.folders import write_atomically
from kindpull._host.policy import Policy
from kindpull._host.progress import step
from kindpull._kube import templates
from kindpull._kube.api import Object
from kindpull._pulls.workspace import Workspace

_PROVED_FILE = "proved-kubelet"


def prove(cluster: Cluster) -> None:
    """Show that a pod with a secret pulls, and that one without meets the policy in force."""
    policy, kubelet = cluster.running_policy(), cluster.control_plane.kubelet_invocation()
    without = (
        PullOutcome.CACHED if policy in (Policy.OFF, Policy.NEVER_VERIFY) else PullOutcome.DENIED
    )
    with step(f"Proving that the kubelet follows {policy}"), Workspace(cluster, "control") as space:
        image = cluster.registry.publish(space.image_name(), cluster.blueprint()).name
        space.secret("control", space.user())
        _require(space, _pod(space, "with", image), PullOutcome.PULLED, is_cached=True)
        _require(space, _pod(space, "without", image), without, is_cached=True)
    write_atomically(cluster.home.folder / _PROVED_FILE, kubelet)


def begin_proof(cluster: Cluster) -> Callable[[], None]:
    """Returns what finishes it, which must be called before any verdict is given.

    A kubelet process that has been proved keeps its policy. But the registry or the node may have
    changed, so one pod with no secret must still be denied. It can wait beside other work.
    """
    proved = cluster.home.folder / _PROVED_FILE
    if not proved.exists() or proved.read_text() != cluster.control_plane.kubelet_invocation():
        prove(cluster)
        return lambda: None
    space = Workspace(cluster, "control")
    space.open()
    image = cluster.registry.publish(space.image_name(), cluster.blueprint()).name
    pod = _pod(space, "without", image)

    @functools.cache
    def finish() -> None:
        _require(space, pod, PullOutcome.DENIED, is_cached=False)
        space.close()

    return finish


def _pod(space: Workspace, having: str, image: str) -> Object:
    container = templates.container("main", image, pull_only=True)
    return space.probe(having, [container], ["control"] if having == "with" else [])


def _require(space: Workspace, pod: Object, expected: PullOutcome, *, is_cached: bool) -> None:
    cluster, having = space.cluster, pod["metadata"]["name"]
    seen = space.observer.wait(pod["metadata"]["uid"], "main", f"the pod {having} a secret")
    if seen.outcome is not expected or (
        is_cached and not cluster.control_plane.has_image(seen.image)
    ):
        raise InfrastructureError(
            f"Under {cluster.running_policy()} a pod {having} a pull secret should give "
            f"'{expected}', but it gave '{seen.outcome}', so there is no verdict. {seen.detail}",
            f"Run `kindpull down --name {cluster.name}` and try a new cluster.",
        )
