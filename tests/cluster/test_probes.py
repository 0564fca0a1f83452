"""What the harness takes from a kubelet's events, held to the real one."""

from kindpull._analysis.pull_outcome import PullOutcome
from kindpull._host.policy import DEFAULT_POLICY
from kindpull._host.waiting import NotYet
from kindpull._kube import templates
from kindpull._pulls.workspace import Workspace


def test_a_probes_events_alone_show_a_pull_but_never_pass_a_denial(cluster):
    with cluster.hold(DEFAULT_POLICY), Workspace(cluster, "events") as space:
        space.secret("key", space.user())
        pods = {}
        for name, secrets in (("with", ["key"]), ("without", [])):
            image = cluster.registry.publish(space.image_name(), cluster.blueprint()).name
            container = templates.container("main", image, pull_only=True)
            pods[name] = space.probe(name, [container], secrets)  # as created: with no status

        def outcome(name):
            try:
                return space.observer.observe(pods[name], "main").outcome
            except NotYet:
                return None

        cluster.watch.wait(
            "a verdict", lambda: space.observer.observe(pods["with"], "main"), timeout=60
        )
        denied = space.observer.wait(pods["without"]["metadata"]["uid"], "main")

        assert outcome("with") is PullOutcome.PULLED
        assert (denied.outcome, outcome("without")) == (PullOutcome.DENIED, None)
