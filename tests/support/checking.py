"""Runs `kindpull check` in this process, with either executor or with both."""

import contextlib
import difflib
import io
import json
import re
import sys
import tempfile
from pathlib import Path

import pytest

from kindpull._analysis.notes import Topic
from kindpull._cli.main import main

CHARTS = Path(__file__).parents[1] / "charts"

# The executors must agree on the whole report, apart from what is listed here.
NOTES_OF_ONE_EXECUTOR = (
    Topic.LOOKUP,  # a cluster answers it for real
    # A prediction runs nothing, so it has nothing to leave out or rename.
    Topic.NO_SERVER,
    Topic.NO_CONVERSION,
    Topic.PINNED_DIGEST,
    Topic.NODES_OWN_IMAGE,
)
SERVERS_OWN_WORDS = "The API server refuses it: "
RANDOM_NAME = re.compile(r"(?<=tested-)[a-z]{5}\b")  # of charts/test-pod, in each rendering


class Checked:
    """The outcome of one check, read from its JSON report."""

    def __init__(self, code, output, report):
        self.code, self.output, self.report = code, output + json.dumps(report), report
        self.workloads = {label(each): each for each in report["workloads"]}
        self.findings = report["findings"]
        self.notes = "\n".join(report["notes"])

    def codes(self, source=""):
        """Each finding's object and code, for all sources that begin like this."""
        return {(label(f), f["code"]) for f in self.findings if f["source"].startswith(source)}

    def by_release(self):
        """Each finding that counts, as its release, object and code."""
        return {(f["release"], label(f), f["code"]) for f in self.findings if not f["ignored"]}

    def verdicts(self):
        return {each["name"]: each["verdict"] for each in self.report["releases"]}

    def finding(self, name, code):
        return next(f for f in self.findings if (label(f), f["code"]) == (name, code))

    def statuses(self, source=""):
        return {w["status"] for w in self.report["workloads"] if w["source"].startswith(source)}

    def comparable(self):
        report = json.loads(RANDOM_NAME.sub("", json.dumps(self.report)))
        for finding in report["findings"]:
            if finding["message"].startswith(SERVERS_OWN_WORDS):
                finding["message"] = SERVERS_OWN_WORDS
        own = tuple(topic.value for topic in NOTES_OF_ONE_EXECUTOR)
        notes = [note for note in report["notes"] if not note.startswith(own)]
        keys = ("verdict", "question", "made_by_hand", "error", "workloads", "findings")
        shared = {key: report[key] for key in keys}
        return shared | {"code": self.code, "notes": notes, "releases": self.verdicts()}


def disagreement(observed, predicted):
    lines = (json.dumps(each.comparable(), indent=1).splitlines() for each in (observed, predicted))
    return "\n".join(difflib.unified_diff(*lines, "observed", "predicted", n=6, lineterm=""))


def label(entry):
    return f"{entry['kind']}/{entry['name']}"


def run_command(command, *arguments, stdin="", env=None, cwd=CHARTS):
    output = io.StringIO()
    with (
        tempfile.TemporaryDirectory() as folder,
        pytest.MonkeyPatch.context() as patch,
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(output),
    ):
        patch.chdir(cwd)
        piped = stdin.encode() if isinstance(stdin, str) else stdin
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
        for name, value in (env or {}).items():
            patch.setenv(name, value)
        file = Path(folder, "report.json")
        code = main([command, *map(str, arguments), f"--json={file}"])
        return Checked(code, output.getvalue(), json.loads(file.read_text()))


def run_check(*arguments, may_stop=False, **options):
    checked = run_command("check", *arguments, **options)
    assert checked.code in (0, 1, 4) or (may_stop and checked.code == 2), checked.output
    return checked


def predict(*arguments, env=None, **options):
    no_docker = {"DOCKER_HOST": "unix:///nowhere"}
    return run_check("--predict", *arguments, env=no_docker | (env or {}), **options)


def observe_and_predict(cluster, *arguments, **options):
    """Return what the kubelet did, having held the prediction to it."""
    observed = run_check(*arguments, **options)
    predicted = predict(*arguments, f"--kubernetes={cluster.kubernetes}", **options)
    assert (observed.report["basis"], predicted.report["basis"]) == ("observed", "predicted")
    assert not (difference := disagreement(observed, predicted)), difference
    return observed
