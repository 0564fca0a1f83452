"""kindpull as users get it: installed, and run from a folder that is not its own."""

import functools
import json
import secrets
import subprocess
from pathlib import Path

import pytest
import yaml

import kindpull as package
from support.objects import hook, job, template, write_chart, write_files

pytestmark = pytest.mark.xdist_group("installed")

CHECKOUT = Path(__file__).parents[2]
POD = """
apiVersion: v1
kind: Pod
metadata: {name: app}
spec: {containers: [{name: app, image: registry.example.com/app}]}
"""


@pytest.fixture(scope="module")
def elsewhere(kindpull, tmp_path_factory):
    """Runs a command in a read-only folder whose pytest configuration is hostile."""
    folder = tmp_path_factory.mktemp("project")
    (folder / "pytest.ini").write_text("[pytest]\naddopts = --no-such-flag\n")
    (folder / "conftest.py").write_text("raise SystemExit('this must not be loaded')\n")
    folder.chmod(0o555)
    before = sorted(folder.iterdir())
    environment = {
        "KINDPULL_NAME": f"installed-{secrets.token_hex(3)}",
        "KINDPULL_STATE_DIR": str(tmp_path_factory.mktemp("state")),
        "PYTEST_ADDOPTS": "--no-such-flag",
    }
    yield functools.partial(kindpull, env=environment, cwd=folder)
    kindpull("down", env=environment)
    assert sorted(folder.iterdir()) == before


def test_the_package_is_not_the_checkouts():
    assert CHECKOUT / "e2e" not in Path(package.__file__).parents


def test_every_built_in_scenario_passes(elsewhere):
    result = elsewhere("run", "--keep", "--json=-")

    assert result.returncode == 0, result.stderr
    scenarios = json.loads(result.stdout)["scenarios"]
    listed = elsewhere("run", "--list").stdout.splitlines()[::2]
    assert {each["id"]: each["outcome"] for each in scenarios} == dict.fromkeys(listed, "passed")
    assert sum(bool(each["cell"]) for each in scenarios) >= 200


def test_check_finds_a_missing_secret(elsewhere):
    result = elsewhere("check", "-", "--json=-", stdin=POD)

    assert result.returncode == 1, result.stderr
    assert [each["code"] for each in json.loads(result.stdout)["findings"]] == ["no-pull-secret"]


def test_a_repository_is_searched_and_its_patch_makes_every_pod_pull(elsewhere, tmp_path):
    forgotten = yaml.safe_dump(job("cleanup", annotations=hook("pre-delete")))
    templates = {"templates/a.yaml": template("a", keyed=True), "templates/b.yaml": forgotten}
    write_chart(tmp_path / "charts/shop", templates, "imagePullSecrets: []")
    write_files(tmp_path, {"k8s/kustomization.yaml": "resources: [a.yaml]", "k8s/a.yaml": POD})
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)

    before = elsewhere("check", ".", "--secret=mine", "--patch=-", cwd=tmp_path)
    subprocess.run(["git", "apply"], input=before.stdout, text=True, cwd=tmp_path, check=True)
    after = elsewhere("check", ".", "--secret=mine", "--json=-", cwd=tmp_path)

    assert (before.returncode, after.returncode) == (1, 0), before.stderr + after.stderr
    report = json.loads(after.stdout)
    assert (report["basis"], len(report["workloads"])) == ("observed", 3)


@pytest.mark.parametrize(
    "command", [("check", "--predict", "-"), ("audit", "--from=-", "--private=*.example.com")]
)
def test_so_do_a_prediction_and_an_audit(elsewhere, command):
    result = elsewhere(*command, "--json=-", stdin=POD)

    assert result.returncode == 1, result.stderr
    assert [each["code"] for each in json.loads(result.stdout)["findings"]] == ["no-pull-secret"]
