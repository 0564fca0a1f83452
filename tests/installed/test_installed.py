"""kindpull as users get it: installed, and run from a folder that is not its own."""

import json
import secrets
from pathlib import Path

import pytest

import kindpull as package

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
    yield lambda *arguments, **options: kindpull(*arguments, env=environment, cwd=folder, **options)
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


@pytest.mark.parametrize(
    "command", [("check", "--predict", "-"), ("audit", "--from=-", "--private=*.example.com")]
)
def test_so_do_a_prediction_and_an_audit(elsewhere, command):
    result = elsewhere(*command, "--json=-", stdin=POD)

    assert result.returncode == 1, result.stderr
    assert [each["code"] for each in json.loads(result.stdout)["findings"]] == ["no-pull-secret"]
