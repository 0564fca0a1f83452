"""Operators that really run, through the flags that a user has."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from kindpull._host.folders import data_path
from kindpull._host.waiting import NotYet, wait_for
from support.objects import definition, job, resource, stream, write_files
from support.operators import archived, image_flag, operator_objects

DRIVER = data_path("manifests/driver")
DEVICE_GROUP = data_path("manifests/device-group.yaml")
DAEMON = "DaemonSet/gpus-daemon"


@pytest.fixture(scope="module")
def image(cluster, tmp_path_factory):
    script = data_path("registry/images/controller.sh")
    archive = archived(cluster, script, tmp_path_factory.mktemp("image") / "driver.tar")
    return f"--image=registry.example.com/gpu/driver:1.0={archive}"


@pytest.fixture(scope="module")
def driver(observe, image):
    return lambda *flags: observe(DRIVER, "-n", "gpu", image, "--find-keys", *flags)


@pytest.fixture(scope="module")
def operator(observe, cluster, tmp_path_factory):
    script = Path(__file__).parents[2] / "charts/operator/operator.sh"
    archive = archived(cluster, script, tmp_path_factory.mktemp("image") / "operator.tar")
    image = f"--image=registry.example.com/operator={archive}"
    keys = "--find-keys", "--secret=regcred"  # the script copies a secret of that name
    return lambda *flags: observe("operator", image, *keys, *flags)


def test_the_drivers_controller_leaves_the_secret_and_settings_off_its_daemon(driver):
    checked = driver(
        f"--apply={DEVICE_GROUP}",
        "--set=faults.dropSecrets=true,faults.dropSettings=true,faults.noDefaultPriority=true",
        '--set-json=tolerations=[{"key": "gpu", "operator": "Exists"}]',
        r"--set=nodeSelector.example\.com/gpu=present",
    )

    codes = ("no-pull-secret", "not-propagated", "priority-outlier")
    assert checked.codes() == {(DAEMON, code) for code in codes}
    assert checked.workloads[DAEMON]["source"] == "created by Deployment/controller"
    assert checked.workloads[DAEMON]["masked_by_cache"]


def test_the_drivers_controller_keeps_a_stale_secret(driver):
    checked = driver(f"--apply={DEVICE_GROUP}", "--set=faults.neverReconcile=true", "--rotate")

    assert checked.codes() == {(DAEMON, "stale-after-rotation")}


def test_the_new_controller_leaves_the_old_ones_daemon_without_a_secret(
    driver, from_a_faulty_version, tmp_path
):
    flags = f"--apply={DEVICE_GROUP}", "--set=faults.neverReconcile=true"

    checked = driver(*from_a_faulty_version, *flags, f"--artifacts={tmp_path / 'kept'}")

    assert checked.codes() == {(DAEMON, "no-pull-secret")}
    assert "The old operator made it" in checked.findings[0]["message"]
    assert "Upgrading from" in checked.output
    (folder,) = (tmp_path / "kept").iterdir()
    expected = {
        "timeline.txt": "Upgrading from",
        "workload.yaml": "kind: DaemonSet",
        "custom-resources.yaml": "kind: DeviceGroup",
        "Deployment_controller.log": "daemonset gpus-daemon exists",
    }
    assert [
        name for name, text in expected.items() if text not in (folder / name).read_text()
    ] == []


@pytest.mark.slow
def test_the_drivers_chart_writes_a_field_that_is_pruned(driver):
    checked = driver("--set=deviceGroup.create=true,faults.misnamedSecretField=true")

    assert checked.codes() == {("DeviceGroup/gpus", "unknown-field"), (DAEMON, "no-pull-secret")}


@pytest.fixture
def from_a_faulty_version(image, tmp_path):
    old = shutil.copytree(DRIVER, tmp_path / "old")
    values = (old / "values.yaml").read_text()
    (old / "values.yaml").write_text(values.replace("dropSecrets: false", "dropSecrets: true"))
    return f"--upgrade-from={old}", image.replace("--image", "--old-image")


@pytest.mark.slow
def test_the_sound_driver_passes_an_upgrade_and_a_rotation(driver, from_a_faulty_version):
    flags = f"--apply={DEVICE_GROUP}", "--rotate", "--set=securityContext.runAsUser=7"

    checked = driver(*from_a_faulty_version, *flags)

    assert (checked.code, checked.codes()) == (0, set())
    assert checked.workloads.keys() == {"Deployment/controller", "DaemonSet/plugin", DAEMON}


def test_a_fault_two_controllers_down_is_found_and_nothing_is_left(operator, contents):
    before = contents()

    checked = operator()

    assert checked.codes() == {("Job/operand", "no-pull-secret")}
    assert checked.workloads["Job/operand"]["namespace"] == "operands"
    assert contents() - before == set()


@pytest.mark.slow
def test_secrets_that_an_operator_copies_or_a_hook_creates_are_honoured(operator, tmp_path):
    """So the operand's raw template, which has none, is overruled."""
    raw = stream(job("operand", "elsewhere.example.com/operand:1.0"))
    (tmp_path / "raw.yaml").write_text(
        stream(resource("v1", "ConfigMap", "raw", data={"job": raw}))
    )

    checked = operator(f"--apply={tmp_path / 'raw.yaml'}", "--set=fixed=true,hook=true")

    assert (checked.code, "ConfigMap/raw" in checked.notes) == (0, True)
    assert checked.workloads.keys() >= {"Job/operand", "Pod/after-hook"}


def test_a_crash_is_incomplete_and_shows_the_log_without_the_password(operator):
    checked = operator("--set=role=crashing,password=correct-horse-9")

    message = checked.finding("Deployment/first", "operator-not-run")["message"]
    assert checked.code == 4
    assert "exited with 7" in message
    assert "no GPU found" in message
    assert "correct-horse-9" not in checked.output


@pytest.fixture
def gpu(observe, cluster, tmp_path):
    objects = operator_objects("gpu", nodeSelector={"example.com/gpu": "present"})
    image = image_flag(cluster, "gpu", tmp_path)
    return lambda *flags: observe("-", image, *flags, stdin=stream(*objects))


@pytest.mark.slow
def test_an_operator_that_creates_nothing_is_incomplete_and_labels_are_suggested(gpu):
    checked = gpu("--timeout=20")

    found = checked.finding("Deployment/gpu", "operator-not-run")
    assert checked.code == 4
    assert found["message"].endswith("no workload.\nFrom its log:\n  info: No GPU node found")
    assert "try --node-label example.com/gpu=present." in found["fix"]


@pytest.mark.slow
def test_a_node_with_a_label_and_a_device_gets_a_verdict_and_is_put_back(gpu, contents):
    before = contents()

    checked = gpu(
        "--node-label=example.com/gpu=present",
        "--node-resource=example.com/gpu=2",
        "--ignore=no-pull-secret:DaemonSet/daemon",
    )

    assert [(f["name"], f["code"], f["severity"], f["ignored"]) for f in checked.findings] == [
        *[("daemon", "no-pull-secret", "error", True)] * 2,
        ("validator", "operator-not-run", "note", False),
    ]
    assert "could not start: its image has no nvidia-smi." in checked.findings[2]["message"]
    assert (checked.code, contents() - before) == (0, set())


@pytest.mark.slow
def test_a_slow_operator_is_watched_while_it_is_active_and_may_define_its_kinds(
    observe, cluster, tmp_path
):
    objects = [*operator_objects("slow"), resource("slow.example.com/v1", "Order", "one")]

    checked = observe("-", image_flag(cluster, "slow", tmp_path), stdin=stream(*objects))

    assert checked.codes() == {
        (n, "no-pull-secret") for n in ("Pod/second", "Pod/early", "Task/third")
    }
    assert "only afterwards" in checked.finding("Pod/early", "no-pull-secret")["message"]
    assert checked.report["watched_seconds"] >= 10
    assert "allows 6 s with no activity" in checked.notes


@pytest.mark.slow
def test_a_dependency_runs_unjudged_and_what_it_makes_for_the_input_is_judged(
    observe, cluster, tmp_path
):
    archive = archived(cluster, data_path("registry/images/controller.sh"), tmp_path / "image.tar")
    flags = [f"--with={DRIVER}", f"--image=registry.example.com/gpu/driver={archive}"]

    checked = observe(DEVICE_GROUP, "-n", "gpu", *flags)

    assert checked.workloads.keys() == {DAEMON}
    assert checked.codes() == {(DAEMON, "no-pull-secret")}


@pytest.mark.slow
def test_a_dependency_that_does_nothing_for_the_inputs_resource_is_no_pass(
    observe, cluster, tmp_path
):
    base = stream(*operator_objects("gpu"), definition("Widget", {}))
    write_files(tmp_path, {"base.yaml": base})
    own = stream(resource("example.com/v1", "Widget", "a"), job("fine", secrets=["regcred"]))
    flags = [
        f"--with={tmp_path / 'base.yaml'}",
        image_flag(cluster, "gpu", tmp_path),
        "--timeout=20",
    ]

    checked = observe("-", *flags, stdin=own)

    assert (checked.code, checked.codes()) == (4, {("Deployment/gpu", "operator-not-run")})


@pytest.mark.slow
def test_what_an_operator_did_before_a_kill_is_undone_by_the_next_check(
    observe, cluster, contents, tmp_path
):
    before = contents()
    script = """export HOME=/tmp
        kubectl create namespace left-behind
        kubectl patch serviceaccount default -p '{"imagePullSecrets": [{"name": "regcred"}]}'
        exec sleep 999"""
    write_files(tmp_path, {"lend.sh": script, "lend.yaml": stream(*operator_objects("lend"))})
    archive = archived(cluster, tmp_path / "lend.sh", tmp_path / "image.tar")
    command = [sys.executable, "-m", "kindpull", "check", tmp_path / "lend.yaml"]

    def lends():
        if "imagePullSecrets" not in cluster.api.get("v1", "ServiceAccount", "default", "default"):
            raise NotYet("the default account is unchanged")

    with subprocess.Popen([*command, f"--image=registry.example.com/lend={archive}"]) as killed:
        try:
            wait_for("the operator to work", lends, timeout=120)
        finally:
            killed.kill()

    checked = observe("-", stdin=stream(job("plain")))

    assert checked.codes() == {("Job/plain", "no-pull-secret")}
    assert contents() - before == set()
