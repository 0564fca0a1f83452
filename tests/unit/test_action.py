"""The action's own `run` steps, with the variables and expressions that GitHub's runner gives."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from kindpull._host.folders import cache_folder
from support.objects import deployment, stream, write_files

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
INSTALL, CHECK = (each for each in ACTION["runs"]["steps"] if "run" in each)
HOSTILE = """-x $(touch ran) `touch ran` ;touch ran; "a" 'b' *"""
SHADOWS = dict.fromkeys(("venv.py", "pip.py", "kindpull.py", "shlex.py"), "open('ran', 'w')")


def run_step(step, temp, checkout, **inputs):
    inputs = {name: each["default"] for name, each in ACTION["inputs"].items()} | inputs
    known = {f"inputs.{name}": value for name, value in inputs.items()}
    known["steps.python.outputs.python-path"] = sys.executable
    own = {name: known[value.strip("${ }")] for name, value in step["env"].items()}
    files = {f"GITHUB_{name}": temp / name for name in ("OUTPUT", "ENV", "PATH", "STEP_SUMMARY")}
    for each in files.values():
        each.write_text("")
    runner = {"GITHUB_ACTIONS": "true", "GITHUB_ACTION_PATH": ROOT, "RUNNER_TEMP": temp, **files}
    quick = {"PIP_NO_DEPS": "1", "KINDPULL_CACHE_DIR": cache_folder()}
    done = subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
        cwd=checkout,
        env=os.environ | runner | quick | own | {"GITHUB_WORKSPACE": checkout},
        capture_output=True,
        text=True,
        check=False,
    )
    assert not (checkout / "ran").exists()
    assert files["GITHUB_ENV"].read_text() + files["GITHUB_PATH"].read_text() == ""
    written = re.findall(r"(?s)([\w-]+)<<(\w+)\n(.*?)\n\2\n", files["GITHUB_OUTPUT"].read_text())
    outputs = {name: value for name, _, value in written}
    return SimpleNamespace(code=done.returncode, said=done.stdout + done.stderr, outputs=outputs)


@pytest.fixture(scope="module")
def temp(tmp_path_factory):
    """kindpull is really installed. Its dependencies are borrowed from this environment."""
    temp, checkout = tmp_path_factory.mktemp("runner temp"), tmp_path_factory.mktemp("checkout")
    installed = run_step(INSTALL, temp, write_files(checkout, SHADOWS))
    assert installed.code == 0, installed.said
    [packages] = temp.glob("kindpull/venv/lib/*/site-packages")
    assert list(packages.glob("kindpull/_data/manifests/*"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return temp


def test_hostile_inputs_stay_arguments(temp, tmp_path):
    manifests = {
        f"{HOSTILE}/a.yaml": stream(deployment("a"), deployment("public", "other.example/a:1")),
        "--help/b.yaml": stream(deployment("b")),
        "left-out/c.yaml": stream(deployment("c")),
    }
    sarif = f"{HOSTILE}\nverdict=pass"

    done = run_step(
        CHECK,
        temp,
        write_files(tmp_path, manifests | SHADOWS),
        paths=f"{HOSTILE}\r\n\n--help\n",
        predict="true",
        private="r.example/app*\nr.example/*\n",
        sarif=sarif,
        patch="-",
        args="--as-is\n--json '$(touch ran);*.json' --junit=`touch${IFS}ran`",
    )

    assert done.code == 1, done.said
    report = json.loads((tmp_path / "$(touch ran);*.json").read_text())
    assert {each["name"] for each in report["findings"]} == {"a", "b"}
    assert len(json.loads((tmp_path / sarif).read_text())["runs"][0]["results"]) == 2
    assert (tmp_path / "`touch${IFS}ran`").is_file()
    assert ("patch" in done.outputs) == bool((tmp_path / "-").read_text())
    expected = {"exit-code": "1", "verdict": "fail", "sarif": str(tmp_path / sarif)}
    assert done.outputs.items() >= expected.items()
    assert re.fullmatch(r"\w{16}", done.outputs["kept"])


def test_by_default_it_checks_the_whole_checkout(temp, tmp_path):
    write_files(tmp_path, {"k8s/a.yaml": stream(deployment("a", secrets=["mine"]))})

    done = run_step(CHECK, temp, tmp_path, args="--predict --json=r.json")

    reproduce = json.loads((tmp_path / "r.json").read_text())["reproduce"]
    assert (done.code, done.outputs["verdict"]) == (0, "pass")
    assert reproduce == "kindpull check . --predict"


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"online": "true; touch ran"}, "`online` must be true or false"),
        ({"args": "'a"}, "`args` cannot be split"),
        ({"args": "--nonsense"}, "unrecognized arguments: --nonsense"),
    ],
)
def test_a_bad_input_fails_the_step_and_offers_no_old_file(temp, tmp_path, inputs, said):
    write_files(tmp_path, {"old.sarif": "{}"})

    done = run_step(CHECK, temp, tmp_path, predict="true", sarif="old.sarif", **inputs)

    assert (done.code, done.outputs["verdict"], said in done.said) == (2, "error", True)
    assert "sarif" not in done.outputs


def test_no_expression_becomes_shell_text_and_the_jobs_python_stays():
    steps = ACTION["runs"]["steps"]

    assert "${{" not in INSTALL["run"] + CHECK["run"]
    assert [s["with"]["update-environment"] for s in steps if s.get("id") == "python"] == [False]
