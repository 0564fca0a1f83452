"""The control experiment: no verdict is worth anything unless this one comes out right."""

from kindpull._analysis.pull_outcome import PullOutcome
from kindpull._cluster.cluster import Cluster
from kindpull._host.errors import InfrastructureError
from kindpull._host.policy import Policy
from kindpull._host.progress import step
from kindpull._kube import templates
from kindpull._pulls.workspace import Workspace


def prove(cluster: Cluster) -> None:
    """Show that a pod with a secret pulls, and that one without meets the policy in force.

    The caller holds the cluster.
    """
    policy = cluster.running_policy()
    without = (
        PullOutcome.CACHED if policy in (Policy.OFF, Policy.NEVER_VERIFY) else PullOutcome.DENIED
    )
    with step(f"Proving that the kubelet follows {policy}"), Workspace(cluster, "control") as space:
        image = cluster.registry.publish(space.image_name(), cluster.blueprint()).name
        space.secret("control", space.user())
        trials = [("with", ["control"], PullOutcome.PULLED), ("without", [], without)]
        for having, secrets, expected in trials:
            pod = space.probe(having, [templates.container("main", image, pull_only=True)], secrets)
            seen = space.observer.wait(pod["metadata"]["uid"], "main", f"the pod {having} a secret")
            if seen.outcome is not expected or not cluster.control_plane.has_image(image):
                raise InfrastructureError(
                    f"Under {policy} a pod {having} a pull secret should give '{expected}', but it "
                    f"gave '{seen.outcome}', so there is no verdict. {seen.detail}",
                    f"Run `kindpull down --name {cluster.name}` and try a new cluster.",
                )
