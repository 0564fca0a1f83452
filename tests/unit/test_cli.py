"""The command, as far as it goes without Docker."""

import json
import re
from pathlib import Path

import pytest

from kindpull._scenarios.selection import GROUPS

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def offline(kindpull, tmp_path):
    environment = {
        "DOCKER_HOST": f"unix://{tmp_path}/absent.sock",
        "KINDPULL_STATE_DIR": str(tmp_path / "state"),
    }
    return lambda *words, **env: kindpull(*words, env=environment | env, cwd=tmp_path)


def ids(result):
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()[::2]


def test_no_engine_is_one_message_a_report_and_exit_3(offline, tmp_path):
    result = offline("run", "-k", "crd", "--json=-")

    assert result.returncode == 3
    assert "No Docker engine answers" in result.stderr
    assert "Start Docker" in result.stderr
    assert "Traceback" not in result.stderr
    assert json.loads(result.stdout)["verdict"] == "error"
    assert list(tmp_path.iterdir()) == []


def test_no_docker_command(offline):
    result = offline("up", PATH="")

    assert (result.returncode, "no `docker` command" in result.stderr) == (3, True)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["up", "--policy=AllwaysVerify"], "Did you mean AlwaysVerify?"),
        (["up", "--kubernetes=1.32"], "too old"),
        (["up", "--scenario=cache"], "Name one: cache/daemon-without-secret"),
        (["run", "-k", "nothing-like-it"], "No scenario matches"),
        (["run", "-k", "cache or rotaton"], "No scenario matches 'rotaton'"),
        (["run", "--json=~no-such-user/x"], "no such user"),
        (["run", "-k", "cache or"], "Cannot read the expression"),
        (["run", "--shard=3/2"], "I from 1 to N"),
        (["run", "--json=."], "folder"),
        ([], "usage:"),
    ],
)
def test_bad_usage_is_found_before_docker_is_needed(offline, words, said):
    result = offline(*words)

    assert (result.returncode, said in result.stderr) == (2, True), result.stderr
    assert "Traceback" not in result.stderr


def test_a_bad_setting_still_replaces_the_report(offline):
    result = offline("run", "--policy=Sometimes", "--json=-")

    assert (result.returncode, json.loads(result.stdout)["verdict"]) == (2, "error")


def test_a_whole_id_reaches_beyond_the_usual_scenarios(offline):
    unusual = ["policy/off/absent/none/Never", "policy/sequence/40"]

    chosen = ids(offline("run", "--list", "-k", " or ".join(["policy", *unusual])))

    assert set(chosen) - set(ids(offline("run", "--list"))) == set(unusual)


def test_shards_divide_the_scenarios_between_them(offline):
    everything = ids(offline("run", "--list"))
    shards = [ids(offline("run", "--list", f"--shard={n}/2")) for n in (1, 2)]

    assert len(set(everything)) == len(everything)
    assert sorted(shards[0] + shards[1]) == sorted(everything)
    assert tuple(dict.fromkeys(each.partition("/")[0] for each in everything)) == GROUPS


def test_a_group_or_a_whole_id_matches_exactly(offline):
    chosen = ids(offline("run", "--list", "--sequences=12", "-k", "crd or policy/sequence/1"))

    assert chosen == ["crd/pruned-field", "crd/strict-validation", "policy/sequence/1"]
    assert ids(offline("run", "--list", "--policy=off", "-k", "not policy")) == ["cache/gate-off"]


def test_the_manual_lists_every_scenario_with_its_sentence(offline):
    lines = offline("run", "--list", "-k", "not policy").stdout.splitlines()
    rows = [
        f"| `{name}` | {shows.strip()} |"
        for name, shows in zip(lines[::2], lines[1::2], strict=True)
    ]

    listed = re.findall(
        r"^\| `(?!policy/)[a-z-]+/.*", (DOCS / "scenarios.md").read_text(), re.MULTILINE
    )
    assert listed == rows


def test_version_and_completion(offline, tmp_path):
    line = "kindpull up --policy NeverVerifyA"
    completing = {"COMP_LINE": line, "COMP_POINT": str(len(line)), "_ARGCOMPLETE": "1"}
    offline(**completing, _ARGCOMPLETE_STDOUT_FILENAME="words")

    assert (tmp_path / "words").read_text().strip() == "NeverVerifyAllowlistedImages"
    assert "complete " in offline("completion", "bash").stdout
    assert re.fullmatch(r"kindpull \d+\.\d+\.\d+\n", offline("--version").stdout)
