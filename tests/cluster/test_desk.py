"""`up`, `status` and `explain`, on the shared cluster."""

import json
import re
import stat
import subprocess
from pathlib import Path
from unittest import mock

import pytest
import yaml

from cluster.helpers import run_lines
from kindpull import Policy, expect
from kindpull._cluster import kubelet, readiness
from kindpull._config.tools import HELM
from kindpull._docker.engine import engine
from kindpull._host.policy import DEFAULT_POLICY
from kindpull._objects.credentials import basic_auth
from kindpull._registry.oci import write_archive
from support.checking import predict
from support.objects import deployment, login, pod, secret, stream

pytestmark = pytest.mark.slow


def test_status_as_json(cluster, kindpull):
    status = json.loads(kindpull("status", "--json", "-").stdout)

    assert status["schema"] == 1
    assert status["nodes"] == [f"{cluster.name}-control-plane"]
    assert status["policy"] == cluster.running_policy()
    assert stat.S_IMODE(Path(status["registry"]["password_file"]).stat().st_mode) == 0o600
    command = [status["kubectl"], "--kubeconfig", status["kubeconfig"], "get", "--raw", "/readyz"]
    assert subprocess.check_output(command) == b"ok"


def test_the_commands_that_up_prints_work(cluster, kindpull, sandbox, tmp_path):
    local = f"kindpull.test/{sandbox.namespace}:dev"
    with (tmp_path / "image.tar").open("w+b") as file:
        write_archive(file, {local: cluster.blueprint().renewed()})
        file.seek(0)
        (loaded,) = engine().images.load(file)
    printed = kindpull("up").stdout
    # With a port, which the registry's storage and containerd each spell in a way of their own.
    host = f"{sandbox.namespace}.example.com:8443"
    script = printed.replace("IMAGE", local).replace("registry.example.com", host)
    script = script.replace("kubectl create", f"kubectl -n {sandbox.namespace} create")
    *set_up, evict = ["export KUBECACHEDIR=cache", *re.findall(r"(?m)^  (.*)", script)]
    image = f"{host}/team/app:1"

    try:
        said = run_lines(*set_up, "helm list", "command -v helm", cwd=tmp_path)
    finally:
        engine().images.remove(loaded.id, force=True)

    assert said.endswith(f"\n{HELM.path(cluster.settings)}\n")
    expect(sandbox.pod("app", image, secrets=["regcred"])).to_be_ready(cached=False)
    expect(sandbox.pod("stranger", image)).to_be_denied(cached=True)

    said += run_lines(*(line for line in set_up if re.match(r"\w+=", line)), evict)

    assert said.endswith(f"Removed {image} from {sandbox.node}.\n")
    expect(sandbox.pod("cold", image, secrets=["regcred"])).to_be_ready(cached=False)
    for credential in (cluster.registry.admin.password, basic_auth(cluster.registry.admin)):
        assert credential not in printed + said
    assert kindpull("status").stdout == printed
    assert kindpull("evict", "absent:1").stdout == "No node has absent:1.\n"


def test_a_kubelet_changed_by_hand_is_noticed_and_up_resets_it(cluster, kindpull):
    assert kindpull("up", "--policy", "AlwaysVerify").returncode == 0
    assert cluster.running_policy() is Policy.ALWAYS_VERIFY
    kubelet.restart(cluster.control_plane, Policy.NEVER_VERIFY)

    run = kindpull("run", "-k", "cache/daemon-without-secret")
    status = kindpull("status")
    reset = kindpull("up", "--policy", DEFAULT_POLICY)

    assert run.returncode == 3
    assert "runs the policy NeverVerify, not AlwaysVerify" in run.stderr
    assert "Warning: the kubelet" in status.stderr
    assert reset.returncode == 0
    assert cluster.running_policy() is DEFAULT_POLICY


def test_always_verify_waits_for_the_pods_whose_images_it_would_refuse(cluster, sandbox):
    """This one starts slowly from a preloaded image, as the official image's provisioner may."""
    (pause, *_) = (name for name in cluster.control_plane.image_names() if "/pause:" in name)
    slow = {"name": "slow", "image": sandbox.public_image().name, "command": ["sleep", "2"]}
    name, namespace = "local-path-provisioner", sandbox.namespace
    sandbox.apply([deployment(name, pause, policy="IfNotPresent", initContainers=[slow])])

    with mock.patch.dict(readiness._SYSTEM_DEPLOYMENTS, {name: namespace}):
        sandbox.restart_kubelet("AlwaysVerify")

    assert [each["status"]["phase"] for each in cluster.api.items("v1", "Pod", namespace)] == [
        "Running"
    ]


@pytest.mark.parametrize(
    ("flag", "difference"),
    [("--kubernetes=1.39", "not 1.39"), ("--node-image=kindpull.test/other", "the node image")],
)
def test_a_kept_cluster_that_differs_is_refused(cluster, kindpull, flag, difference):
    result = kindpull("run", "-k", "cache", flag)

    assert result.returncode == 2
    assert difference in result.stderr
    cluster.check_health()


def test_up_stops_a_scenario_at_its_fault_and_explain_says_why(cluster, kindpull):
    result = kindpull("up", "--scenario", "cache/own-list-hides-the-account")

    assert "DaemonSet/daemon is denied an image that is on the node" in result.stdout
    arguments = re.search(r"kindpull (explain .*)", result.stdout)[1].split()
    explained = kindpull(*arguments).stdout
    cluster.api.delete(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": arguments[-2]}}
    )
    assert "DENIED  main" in explained
    assert "\"unrelated\", from the pod's spec, has no entry for the image's registry" in explained
    assert f"has the image, recorded for {arguments[-2]}/regcred" in explained
    assert "None of the pod's credentials is in the node's record" in explained
    assert "Add regcred to the pod's imagePullSecrets" in explained


def test_explain_warns_of_a_pod_that_only_the_cache_keeps_alive(kindpull, sandbox):
    image, regcred = sandbox.private_image(), sandbox.pull_secret("regcred")
    expect(sandbox.pod("first", image, secrets=[regcred])).to_be_ready()
    sandbox.revoke()
    copy = sandbox.pull_secret("copy")
    account = {"serviceAccountName": sandbox.service_account("app", secrets=[copy])}
    expect(sandbox.pod("second", image, spec=account)).to_be_ready(cached=True)

    explained = kindpull("explain", "-n", sandbox.namespace, "second").stdout
    absent = kindpull("explain", "-n", sandbox.namespace, "sec")

    assert "CACHED  main" in explained
    assert '"copy", from ServiceAccount "app"' in explained
    assert "The pod has credentials that are in the node's record" in explained
    assert "It would fail on a node without the image" in explained
    assert (absent.returncode, "Did you mean second?" in absent.stderr) == (2, True)


def test_a_failure_leaves_evidence_with_no_credential_in_it(cluster, kindpull, tmp_path):
    """The scenario really fails, because its driver is made to install with a fault."""
    flags = [f"--{name}={tmp_path / name}" for name in ("json", "junit", "html", "artifacts")]
    (tmp_path / "sitecustomize.py").write_text(
        "import kindpull._scenarios.driver as d\n"
        "values = d.Driver.values\n"
        "d.Driver.values = lambda self, *f, **o: values(self, 'dropSecrets', *f, **o)\n"
    )

    result = kindpull(
        "run",
        "-k",
        "cache/several-secrets",
        "--timeout=8",
        *flags,
        env={"PYTHONPATH": str(tmp_path)},
    )

    assert result.returncode == 1, result.stderr
    (folder,) = (tmp_path / "artifacts").iterdir()
    files = {
        path.name.removeprefix(f"{cluster.name}-control-plane-"): path for path in folder.iterdir()
    }
    assert "kindpull run -k cache/several-secrets" in files["reproduce.sh"].read_text()
    assert len(list(yaml.safe_load_all(files["pods.yaml"].read_text()))) == 3
    assert "Back-off pulling image" in files["events.txt"].read_text()
    assert ": 401" in files["registry.log"].read_text()
    assert "pod_workers" in files["kubelet.log"].read_text()
    assert json.loads(files["kubelet-settings.json"].read_text())[kubelet.POLICY] == DEFAULT_POLICY
    assert any(
        "regcred" in str(each) for each in json.loads(files["pull-records.json"].read_text())
    )
    written = [*files.values(), *(tmp_path / name for name in ("json", "junit", "html"))]
    for text in [result.stdout, result.stderr, *(path.read_text() for path in written)]:
        assert not re.search(r"kp0[0-9a-f]{32}|PRIVATE KEY|eyJhdXRocyI", text)


def test_check_explain_and_expect_give_one_explanation(kindpull, sandbox):
    """The kubelet cannot parse this secret, and says so where a reason belongs."""
    image = sandbox.private_image()
    broken = secret("broken", {"r.example": login(password=20481024)})
    objects = [broken, pod("app", image.name, secrets=["broken"])]
    sandbox.apply(objects)

    with pytest.raises(AssertionError) as failure:
        expect(sandbox.workload("Pod", "app")).to_be_ready()
    explained = kindpull("explain", "-v", "-n", sandbox.namespace, "app")
    (finding,) = predict("-", stdin=stream(*objects)).findings

    cause = finding["message"].splitlines()[1]
    assert "cannot be parsed" in cause
    for said in (str(failure.value), explained.stdout):
        assert (cause in said, finding["fix"] in said) == (True, True), said
    for logged in ("api GET /api/v1/pods", "docker GET ", "registry GET /v2/", "run docker exec"):
        assert logged in explained.stderr
    assert "20481024" not in explained.stdout + explained.stderr


@pytest.mark.usefixtures("cluster")
def test_status_replaces_its_own_file(kindpull, tmp_path):
    file = tmp_path / "status.json"

    assert [kindpull("status", "--json", file).returncode for _ in range(2)] == [0, 0]
    assert json.loads(file.read_text())["schema"] == 1
