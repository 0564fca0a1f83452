"""One pytest run's use of the cluster."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import pytest

from kindpull._cluster.cluster import Cluster
from kindpull._cluster.lifecycle import leave, using_cluster
from kindpull._config.resolving import node_features, resolve_settings
from kindpull._config.settings import Settings
from kindpull._config.tools import KIND
from kindpull._host.commands import run
from kindpull._host.errors import KindpullError, UsageError
from kindpull._host.policy import DEFAULT_POLICY, Policy, parse_policy
from kindpull._objects.node_features import NodeFeatures
from kindpull._pulls.control import prove
from kindpull._pulls.evidence import evidence_collector
from kindpull._pulls.workspace import Workspace
from kindpull._report.model import Evidence
from kindpull._report.write import check_destinations
from kindpull._testing.results import REPORT_SETTINGS


@dataclass
class Run:
    cluster: Cluster
    default_policy: Policy = DEFAULT_POLICY
    lasting: bool = False
    node: NodeFeatures = field(default_factory=NodeFeatures)
    """What the settings have the node claim, in each test."""
    namespace: str = ""
    """The latest workspace's."""
    _evidence: Evidence | None = None

    @contextlib.contextmanager
    def workspace(
        self, purpose: str, policy: Policy, *, exclusive: bool = False
    ) -> Iterator[Workspace]:
        with (
            self.cluster.hold(policy, exclusive=exclusive),
            Workspace(self.cluster, purpose, lasting=self.lasting) as it,
        ):
            self.namespace, self._evidence = it.namespace, None
            try:
                yield it
            except (Exception, pytest.fail.Exception):
                self._evidence = self.evidence()  # while its pods are still there
                raise
            finally:
                if it.lasting or it.is_kept:
                    self.cluster.leave_provider()

    def evidence(self) -> Evidence | None:
        """About the latest workspace."""
        if self._evidence or not self.namespace:
            return self._evidence
        return evidence_collector(self.cluster).collect(self.cluster.watch.pods(self.namespace))

    def prove(self) -> None:
        """Under the policy that is in force, so that a kubelet changed by hand is noticed."""
        with self.cluster.hold(self.cluster.state.applied or DEFAULT_POLICY):
            prove(self.cluster)

    @property
    def summary(self) -> str:
        settings = self.cluster.settings
        given = [f"{name} from {origin}" for name, origin in settings.origins.items()]
        cluster = f"kindpull: cluster {settings.name!r}, Kubernetes {self.cluster.kubernetes}"
        return "; ".join([cluster, *given])


def marked(item: pytest.Item) -> tuple[Policy | None, bool]:
    """The policy that a test's marker asks for, and whether it wants the cluster alone."""

    def read(policy: str | None = None, *, exclusive: bool = False) -> tuple[Policy | None, bool]:
        return None if policy is None else parse_policy(policy), exclusive

    marker = item.get_closest_marker("kubelet_policy")
    try:
        return read(*marker.args, **marker.kwargs) if marker else read()
    except TypeError:
        raise UsageError("The marker is kubelet_policy(policy=None, exclusive=False).") from None


@contextlib.contextmanager
def started_by_pytest(config: pytest.Config) -> Iterator[Run]:
    is_worker = hasattr(config, "workeroutput")
    with contextlib.ExitStack() as stack:
        try:
            settings = _settings(config)
            node = node_features(settings)
            if any(getattr(settings, name) for name in REPORT_SETTINGS):
                check_destinations(report_settings(config))
            cluster = stack.enter_context(using_cluster(settings, tidy=not is_worker))
            started = Run(cluster, settings.policy or DEFAULT_POLICY, node=node)
            started.prove()
            _export_kubeconfig(config, cluster)
        except KindpullError as error:
            failure = pytest.fail.Exception(str(error), pytrace=False)
        else:
            yield started
            return
    raise failure


def finish_for_workers(config: pytest.Config) -> None:
    with contextlib.suppress(KindpullError):  # the workers have reported it already
        leave(_settings(config))


def report_settings(config: pytest.Config) -> Settings:
    """On their own, so that a fault in another setting still replaces an earlier run's reports."""
    return resolve_settings({}, config.rootpath, only=REPORT_SETTINGS)


def _settings(config: pytest.Config) -> Settings:
    """pytest-kind's options stand in for flags: a second definition of one would crash pytest."""
    spelling = {
        "name": "--cluster-name",
        "keep": "--keep-cluster",
        "node-image": "--kind-image",
        "kind": "--kind-bin",
        "kubectl": "--kind-kubectl-bin",
    }
    flags = {name: config.getoption(option, None) or None for name, option in spelling.items()}
    if flags["name"] == "pytest-kind":  # that option's default
        del flags["name"]
    return resolve_settings(flags, config.rootpath, spelling)


def _export_kubeconfig(config: pytest.Config, cluster: Cluster) -> None:
    if path := config.getoption("kubeconfig", None):
        command = ["export", "kubeconfig", f"--name={cluster.name}", f"--kubeconfig={path}"]
        with cluster.home.lock("export").held(f"another worker to write {path}"):
            run([KIND.path(cluster.settings), *command], timeout=60)
