"""Signals, deaths and collisions. Each test has a cluster of its own."""

import json
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster.helpers import background, finish, leaving_nothing, read_until, until
from kindpull._cluster import image_build
from kindpull._cluster.inventory import KIND_CLUSTER
from kindpull._cluster.state import Home
from kindpull._config.settings import Settings
from kindpull._config.tools import HELM, KIND, KUBECTL
from kindpull._docker.engine import engine, running
from kindpull._host.folders import cache_folder

pytestmark = pytest.mark.xdist_group("faults")

QUICK = ("-k", "cache/daemon-without-secret")
LONG = ("-k", "rotation")


def jobs_of(run=None):
    parent = ["-P", str(run.pid)] if run else []
    command = ["pgrep", *parent, "-f", "kindpull._scenarios.job"]
    found = set(map(int, subprocess.run(command, capture_output=True, check=False).stdout.split()))
    assert found or not run
    return found


@pytest.fixture
def nothing_left(own_name, tmp_path):
    with leaving_nothing(own_name):
        yield
    assert [path for path in (tmp_path / "state").rglob("*") if path.is_file()] == []


@pytest.mark.slow
def test_two_runs_of_one_name_share_a_cluster_and_leave_the_machine_alone(
    own_name, nothing_left, tmp_path
):
    """All the while a proxy and another cluster are configured, and neither may be contacted."""
    home, scratch = tmp_path / "home", tmp_path / "tmp"
    home.mkdir()
    scratch.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as trap:
        address = f"http://127.0.0.1:{trap.getsockname()[1]}"
        other = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "other",
            "clusters": [{"name": "other", "cluster": {"server": address}}],
            "contexts": [{"name": "other", "context": {"cluster": "other"}}],
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(other))
        environment = {
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), address),
            "KUBECONFIG": str(tmp_path / "kubeconfig"),
            "HELM_KUBEAPISERVER": address,
            "KINDPULL_CACHE_DIR": str(cache_folder()),
            "HOME": str(home),
            "TMPDIR": str(scratch),
        }
        for tool in (KIND, KUBECTL, HELM):  # installing one would rightly use the proxy
            tool.path(Settings())
        with (
            background(
                "run", "-k", "crd/pruned-field or several-secrets", env=environment
            ) as first,
            background("run", "-k", "never-verify-workaround", env=environment) as second,
        ):
            (first_code, first_said), (second_code, second_said) = finish(first), finish(second)
        trap.setblocking(False)
        with pytest.raises(BlockingIOError):
            trap.accept()

    assert (first_code, second_code) == (0, 0), first_said + second_said
    assert (first_said + second_said).count("Starting the cluster") == 1
    assert json.loads((tmp_path / "kubeconfig").read_text()) == other
    assert [*home.iterdir(), *scratch.iterdir()] == []


@pytest.mark.parametrize(
    ("stop", "stage"),
    [(signal.SIGINT, "registry"), (signal.SIGTERM, "control-plane"), (signal.SIGINT, "scenarios")],
)
def test_a_signal_writes_the_reports_and_removes_everything(
    own_name, nothing_left, tmp_path, stop, stage
):
    reports = [f"--{name}={tmp_path / name}" for name in ("json", "junit", "html")]
    with background("run", *LONG, *reports) as run:
        if stage == "scenarios":
            read_until(run, "passed")
        else:
            until(f"the {stage}", lambda: running([f"{own_name}-{stage}"]))
        run.send_signal(stop)
        run.send_signal(stop)  # an impatient second one must not stop the clean-up
        code, said = finish(run)

    assert code == 128 + stop, said
    report = json.loads((tmp_path / "json").read_text())
    assert (report["verdict"], report["error"]) == ("error", f"Interrupted by {stop.name}.")
    outcomes = {each["outcome"] for each in report["scenarios"]}
    assert outcomes == ({"passed", "skipped"} if stage == "scenarios" else {"skipped"})
    assert all((tmp_path / name).stat().st_size for name in ("junit", "html"))


@pytest.mark.slow
def test_each_run_recovers_from_the_death_of_the_one_before(
    own_name, nothing_left, kindpull, tmp_path
):
    """One story, because each cluster takes long to start."""
    node, registry = f"{own_name}-control-plane", f"{own_name}-registry"

    def dies_under_a_run(container, expected_at_start):
        with background("run", *LONG, f"--json={tmp_path / 'report'}") as run:
            assert expected_at_start in read_until(run, "passed")
            engine().api.kill(container)
            code, said = finish(run)
        report = json.loads((tmp_path / "report").read_text())
        assert (code, report["verdict"]) == (3, "error"), said
        assert f"{container} has stopped" in report["error"]
        assert "failed" not in [each["outcome"] for each in report["scenarios"]]

    with background("up") as up:  # killed while kind is at work
        until("the node", lambda: running([node]))
        up.kill()
    with background("run", "-k", "second-node or rotation", "--keep") as run:  # killed mid-scenario
        assert "it was never finished" in read_until(run, "Proving")
        until(
            "the extra node", lambda: engine().api.containers(filters={"name": f"{own_name}-extra"})
        )
        jobs = jobs_of(run)
        run.kill()
        until("its jobs to end", lambda: not jobs & jobs_of(), timeout=5)
    with background("run", *LONG) as run:  # one of its jobs is killed
        read_until(run, "passed")
        os.kill(min(jobs_of(run)), signal.SIGKILL)
        code, said = finish(run)
        assert (code, "ended with -9, so there is no verdict" in said) == (3, True), said
    with background("run", *LONG) as run:  # a kept cluster outlives a signal
        assert "Using the running cluster" in read_until(run, "Proving")
        run.terminate()
        assert finish(run)[0] == 143
    assert not engine().api.containers(all=True, filters={"name": f"{own_name}-extra"})

    dies_under_a_run(registry, "Using the running cluster")
    engine().api.restart(node, timeout=0)  # a restart of Docker leaves just this state
    dies_under_a_run(node, f"Replacing the cluster '{own_name}': {registry} is not running")

    assert Home(own_name).load().kept
    assert f"Removed the cluster '{own_name}'" in kindpull("down", "--all").stdout


@pytest.mark.slow
def test_two_names_run_side_by_side_and_workers_come_and_go(
    cluster, own_name, nothing_left, kindpull
):
    assert kindpull("up", "--workers=1", "--policy=AlwaysVerify").returncode == 0
    status = json.loads(kindpull("status", "--json=-").stdout)
    assert status["nodes"] == [f"{own_name}-control-plane", f"{own_name}-worker"]

    assert kindpull("run", *QUICK).returncode == 0

    assert json.loads(kindpull("status", "--json=-").stdout)["policy"] == "AlwaysVerify"
    assert f"Nodes: {own_name}-control-plane\n" in kindpull("up", "--workers=0").stdout
    assert f"Left the cluster '{cluster.name}' alone" in kindpull("down", "--all").stdout
    cluster.check_health()


def test_someone_elses_kind_cluster_is_neither_used_nor_deleted(
    cluster, own_name, nothing_left, kindpull
):
    theirs = engine().containers.create(
        cluster.state.node_image, name=f"{own_name}-control-plane", labels={KIND_CLUSTER: own_name}
    )
    try:
        up, down, down_all = kindpull("up"), kindpull("down"), kindpull("down", "--all")
        theirs.reload()
    finally:
        theirs.remove(v=True)

    assert (up.returncode, down.returncode, down_all.returncode) == (2, 0, 0)
    assert f"kindpull did not make the kind cluster '{own_name}'" in up.stderr


def test_an_unknown_or_unfit_node_image_leaves_nothing(cluster, own_name, nothing_left, kindpull):
    registry = engine().containers.get(cluster.registry.private.container).image.id
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        unreachable = f"127.0.0.1:{closed.getsockname()[1]}/node:1"
        results = {
            "connection refused": kindpull("up", "--images=auto", "--node-image", unreachable),
            "pulls nothing": kindpull("run", "--images=build", "--node-image=kindpull.test/absent"),
            "is not a kind node image": kindpull("run", "--node-image", registry),
        }

    for cause, result in results.items():
        assert (result.returncode, cause in result.stderr) == (2, True), result.stderr


@pytest.mark.slow
def test_two_first_builds_make_one_image(cluster, monkeypatch):
    """The recipe's small last step stands for the whole: every step takes the same lock."""
    tag = f"kindpull.test/registry:{cluster.name}"
    monkeypatch.setattr(image_build, "registry_tag", lambda: tag)
    load, loads = image_build._load, []
    monkeypatch.setattr(image_build, "_load", lambda *given: loads.append(load(*given)))
    if not cluster.state.built:
        pytest.skip("this machine pulls its images, and may have no mmdebstrap")
    try:
        with ThreadPoolExecutor(2) as pool:
            built = list(pool.map(lambda _: image_build.build_registry(), range(2)))
    finally:
        engine().images.remove(tag)

    assert (built, len(loads)) == ([tag, tag], 1)
