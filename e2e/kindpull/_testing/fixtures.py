"""The fixtures. Each imports what it needs only when a test asks for it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from kindpull._pulls.workspace import Workspace
    from kindpull._testing.handles import ClusterInfo
    from kindpull._testing.results import Results
    from kindpull._testing.run import Run
    from kindpull._testing.sandbox import Sandbox

RUN = pytest.StashKey["Run"]()
"""`kindpull run` puts its own here, with the cluster that it has started."""
RESULTS: "pytest.StashKey[Results]" = pytest.StashKey()
"""There are none in a run that asks for no cluster, or under `kindpull run`, which has its own."""
WORKSPACE: "pytest.StashKey[Workspace]" = pytest.StashKey()
"""A test's, while it is open."""
KEEP_FAILED = "--kindpull-keep-failed"


@pytest.fixture(scope="session")
def _kindpull_run(pytestconfig: pytest.Config) -> Iterator["Run"]:
    from kindpull._testing.results import Results
    from kindpull._testing.run import started_by_pytest

    if RUN in pytestconfig.stash:
        yield pytestconfig.stash[RUN]
        return
    results = pytestconfig.stash[RESULTS] = Results()
    with started_by_pytest(pytestconfig) as run:
        pytestconfig.stash[RUN] = run
        results.header, results.cluster = run.summary, run.cluster.facts()
        yield run


@pytest.fixture(scope="session")
def kindpull_cluster(_kindpull_run: "Run") -> "ClusterInfo":
    """A kind cluster with credential verification on, beside its registry, for the whole run."""
    from kindpull._testing.handles import ClusterInfo

    cluster = _kindpull_run.cluster
    return ClusterInfo(cluster.name, cluster.kubernetes, cluster.home.kubeconfig)


@pytest.fixture
def sandbox(_kindpull_run: "Run", request: pytest.FixtureRequest) -> Iterator["Sandbox"]:
    """A namespace, with images and registry users of its own, under the marked kubelet policy."""
    from kindpull._testing.run import marked
    from kindpull._testing.sandbox import Sandbox

    wanted, exclusive = marked(request.node)
    policy = wanted or _kindpull_run.default_policy
    with _kindpull_run.workspace("sandbox", policy, exclusive=exclusive) as space:
        made = Sandbox(space, policy, exclusive=exclusive)
        if node := _kindpull_run.node:
            made.label_node(node.labels, resources=node.resources)
        request.node.stash[WORKSPACE] = space
        yield made
        del request.node.stash[WORKSPACE]
