import json
import re
from pathlib import Path

import pytest

from cluster.helpers import leaving_nothing, run_lines
from kindpull._cluster.node import Node
from kindpull._host.folders import data_path

pytestmark = pytest.mark.xdist_group("faults")

DOC = Path(__file__).parents[2] / "docs" / "writing-scenarios.md"


def test_the_examples_in_the_manual_pass(cluster, pytester, real_home):
    pytester.makepyfile("\n\n".join(re.findall(r"```python\n(.*?)```", DOC.read_text(), re.DOTALL)))
    for name, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", DOC.read_text(), re.DOTALL):
        (pytester.path / name).write_text(text)
    for each in (
        "manifests/driver",
        "manifests/device-group.yaml",
        "registry/images/controller.sh",
    ):
        (pytester.path / Path(each).name).symlink_to(data_path(each))

    result = pytester.runpytest_subprocess()

    result.assert_outcomes(passed=4)
    result.stdout.fnmatch_lines([f"kindpull: cluster '{cluster.name}'*name from KINDPULL_NAME*"])


@pytest.mark.slow
def test_xdist_workers_share_one_cluster_and_leave_nothing(
    pytester, real_home, own_name, monkeypatch
):
    pytester.makepyfile(
        """
        import os, pytest
        from kindpull import expect

        @pytest.mark.parametrize("number", range(2))
        @pytest.mark.parametrize(
            "verifies", [True, pytest.param(False, marks=pytest.mark.kubelet_policy("off"))]
        )
        def test_policy(sandbox, verifies, number, worker_id):
            uid = sandbox.kubectl("get", "namespace/kube-system", "-o=jsonpath={.metadata.uid}")
            open(f"seen-{worker_id}-{uid}", "w").close()
            image = sandbox.private_image()
            expect(sandbox.pod("first", image, secrets=[sandbox.pull_secret()])).to_be_ready()
            second = expect(sandbox.pod("second", image))
            second.to_be_denied(cached=True) if verifies else second.to_be_ready(cached=True)

        def test_failure(sandbox):
            expect(sandbox.pod("app", sandbox.private_image())).to_be_ready()

        @pytest.mark.kubelet_policy("Alwaysverify")
        def test_typo(sandbox):
            pass
        """
    )

    for name in ("json", "html", "artifacts"):
        monkeypatch.setenv(f"KINDPULL_{name.upper()}", f"report-{name}")

    with leaving_nothing(own_name):
        options = "-n2", f"--cluster-name={own_name}", "--kubeconfig=config"
        result = pytester.runpytest_subprocess(*options)

    result.assert_outcomes(passed=4, failed=1, errors=1)
    result.stdout.fnmatch_lines(["*Did you mean AlwaysVerify?*"])
    result.stdout.fnmatch_lines([">*expect(sandbox.pod(*", "*Likely cause: The pod names no pull*"])
    seen = [path.name.split("-", 2)[1:] for path in pytester.path.glob("seen-*")]
    assert sorted(worker for worker, _ in seen) == ["gw0", "gw1"]
    assert len({uid for _, uid in seen}) == 1
    assert f"kind-{own_name}" in (pytester.path / "config").read_text()
    assert not (pytester.path / ".pytest-kind").exists()
    report = json.loads((pytester.path / "report-json").read_text())
    assert [each["outcome"] for each in report["scenarios"]] == ["failed", *["passed"] * 4, "error"]
    assert "The pod names no pull secret" in (pytester.path / "report-html").read_text()
    (log,) = pytester.path.glob("report-artifacts/*test_failure/registry.log")
    assert ": 401" in log.read_text()


@pytest.mark.slow
def test_a_failed_tests_sandbox_is_kept_and_misleads_no_later_run(
    pytester, real_home, own_name, kindpull, monkeypatch
):
    pytester.makepyfile(
        test_app="""
        import pytest
        from kindpull import Credentials, expect

        NAME = "registry.example.com/team/app:1"

        @pytest.mark.kubelet_policy("AlwaysVerify")
        def test_broken(sandbox):
            sandbox.label_node({"example.com/gpu": "present"})
            role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"}
            sandbox.apply(role | {"metadata": {"name": "app"}})
            named, own = sandbox.private_image(NAME), sandbox.private_image()
            secret = sandbox.pull_secret()
            for pod in [sandbox.pod(n, i, secrets=[secret]) for n, i in [("a", named), ("b", own)]]:
                expect(pod).to_be_ready()
            wrong = sandbox.pull_secret("wrong", Credentials("robot", "chosen-by-the-test-7"))
            with pytest.raises(AssertionError):
                expect(sandbox.pod("stranger", own, secrets=[wrong])).to_be_ready()
            raise AssertionError("chosen-by-the-test-7 was refused")

        def test_later(sandbox):
            assert not sandbox.is_cached(NAME)
            assert not sandbox.kubectl("get", "clusterrole", "app", "--ignore-not-found")
            assert not sandbox.kubectl("get", "nodes", "--selector=example.com/gpu", "-o=name")
        """
    )
    monkeypatch.setenv("KINDPULL_HTML", "report.html")
    monkeypatch.setenv("KINDPULL_ARTIFACTS", "evidence")
    monkeypatch.setenv("KUBECACHEDIR", "cache")

    with leaving_nothing(own_name):
        failed = pytester.runpytest_subprocess("-x", "--kindpull-keep-failed")
        failed.assert_outcomes(failed=1)
        printed = failed.stdout.str().partition("Kept the sandbox of test_app.py::test_broken\n")[2]
        *look, delete, down = re.findall(r"(?m)^  (.*)", printed)
        namespace = delete.split()[-1]

        seen = run_lines(*look, "kubectl get clusterrole/app", "kubectl get nodes --show-labels")
        assert re.search(r"Reason: +(ImagePullBackOff|ErrImagePull)", seen)
        assert "DENIED  main" in seen
        assert "(kubelet policy AlwaysVerify)" in seen
        assert "example.com/gpu=present" in seen
        (folder,) = (pytester.path / "evidence").iterdir()
        assert "name: stranger" in (folder / "pods.yaml").read_text()
        assert "[redacted] was refused" in (pytester.path / "report.html").read_text()

        pytester.runpytest_subprocess("-k", "later").assert_outcomes(passed=1)

        status = kindpull("status").stdout
        assert f"Kept sandboxes: {namespace}\n" in status
        assert "policy NeverVerifyPreloadedImages" in status
        assert re.findall(r"(?m)^\w+", run_lines(*look[:3])) == ["NAME", "a", "b", "stranger"]
        cached = Node(f"{own_name}-control-plane").image_names()
        assert any(name.endswith(f"/{namespace}-1:1") for name in cached)
        run_lines(*look[:2], f"{delete} --wait=false")
        assert "Kept sandboxes" not in kindpull("status").stdout
        run_lines(down)
