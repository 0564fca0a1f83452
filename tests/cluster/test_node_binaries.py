"""`--node-binaries`, with a real kubelet of another version. Each test has its own cluster."""

import json

import pytest

from cluster.helpers import leaving_nothing
from kindpull._docker.engine import architecture
from kindpull._host import packages

PLATFORM = {"amd64": "linux-64", "arm64": "linux-aarch64"}


@pytest.mark.slow
def test_the_report_has_both_versions_and_the_scenarios_follow_the_kubelet(
    kindpull, own_name, tmp_path
):
    folder = packages.install(["kubernetes-node"], "1.33.4", PLATFORM[architecture()])
    (tmp_path / "kubelet").symlink_to(folder / "kubelet")
    chosen = "cache/daemon-without-secret or token-of-another-account"

    result = kindpull("run", "-k", chosen, "--node-binaries", tmp_path, "--json=-")

    report = json.loads(result.stdout)
    assert result.returncode == 0, result.stderr
    assert report["cluster"]["kubelet_version"] == "v1.33.4"
    assert report["cluster"]["api_server_version"] > "v1.34"
    assert [each["outcome"] for each in report["scenarios"]] == ["passed"]
    assert "token-of-another-account needs a kubelet of 1.34" in report["notes"][0]
    assert f"--node-binaries={tmp_path}" in report["reproduce"].replace(" ", "=")


@pytest.mark.parametrize("version", ["", '[ "$1" = --version ] && exec echo Kubernetes v1.35.0'])
def test_a_kubelet_that_will_not_start_is_named_with_its_log(kindpull, own_name, tmp_path, version):
    (tmp_path / "kubelet").write_text(f"#!/bin/sh\n{version}\necho unknown flag >&2\nexit 1\n")

    with leaving_nothing(own_name):
        result = kindpull("up", "--node-binaries", tmp_path)

    assert result.returncode == 2, result.stderr
    assert f"{tmp_path}/kubelet will not start" in result.stderr
    assert "unknown flag" in result.stderr
