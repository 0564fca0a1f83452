import re
from pathlib import Path

import pytest

from cluster.helpers import leaving_nothing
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


def test_xdist_workers_share_one_cluster_and_leave_nothing(pytester, real_home, own_name):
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
