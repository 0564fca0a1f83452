"""The repository's workflows, its action, and those that the manual gives users to copy."""

import re
from pathlib import Path

import pytest
import yaml

from kindpull._host import packages
from kindpull._host.commands import CommandError, run

ROOT = Path(__file__).parents[2]
WORKFLOWS = {path.name: path.read_text() for path in (ROOT / ".github/workflows").iterdir()}
EXAMPLES = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text())
OF_GITHUB = [each.replace("OWNER/kindpull@COMMIT", "./") for each in EXAMPLES if "runs-on" in each]
WORKFLOWS |= {f"ci.md {number}": each for number, each in enumerate(OF_GITHUB, 1)}


def actionlint(workflow):
    binary = packages.install(["actionlint"], "1.7.12") / "actionlint"
    name = ROOT / ".github/workflows/test.yml"  # from there it finds the action
    return run([binary, f"-stdin-filename={name}", "-"], stdin=workflow, timeout=60, cwd=ROOT)


@pytest.mark.parametrize("name", sorted(WORKFLOWS))
def test_actionlint_finds_nothing(name):
    assert actionlint(WORKFLOWS[name]) == ""


def test_actionlint_would_find_a_misspelt_matrix_key():
    with pytest.raises(CommandError, match=r"property .shards. is not defined"):
        actionlint(WORKFLOWS["nightly.yml"].replace("matrix.shard", "matrix.shards"))


def test_actionlint_would_find_a_misspelt_input_of_the_action():
    with pytest.raises(CommandError, match=r"input .predicts. is not defined"):
        actionlint(WORKFLOWS["test.yml"].replace("predict:", "predicts:"))


def test_actionlint_finds_nothing_in_the_actions_steps():
    """It reads only workflows, so the steps are put into one with the same inputs."""
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    outputs = {name: each["value"] for name, each in action["outputs"].items()}
    job = {"runs-on": "ubuntu-24.04", "outputs": outputs, "steps": action["runs"]["steps"]}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}

    assert actionlint(yaml.safe_dump(workflow)) == ""


def test_the_nightly_job_leaves_no_shard_out():
    job = yaml.safe_load(WORKFLOWS["nightly.yml"])["jobs"]["scenarios"]
    assert job["strategy"]["matrix"]["shard"] == list(range(1, job["env"]["SHARDS"] + 1))


def test_each_command_in_the_gitlab_examples_is_one_string():
    jobs = [yaml.safe_load(example)["kindpull"] for example in EXAMPLES if "script:" in example]
    commands = [command for job in jobs for key in job if "script" in key for command in job[key]]
    assert {type(command) for command in commands} == {str}
