"""What each form of the report says."""

import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from kindpull._config.settings import Settings
from kindpull._report.html import render_html
from kindpull._report.json_report import render_json
from kindpull._report.junit import render_junit
from kindpull._report.model import Evidence, Report, Severity, Status, TimelineEntry
from kindpull._report.write import write_reports

RUN_SUMMARY = """
group   passed  failed  error  skipped  seconds
cache        1       1      0        0      4.2
crd          0       0      0        1      0.0
policy       1       1      0        0      1.0

FAILED  cache/daemon
  Expected a denial.
  It used the cache.
  Reproduce: kindpull up --scenario cache/daemon

FAILED  policy/AlwaysVerify/pulled/none/Always
  Reproduce: kindpull run

SKIPPED  crd/pruned: Not reached.

FAIL  5 scenarios: 2 passed, 2 failed, 1 skipped  (9.0 s)
Cluster kindpull: kubelet v1.34.3, API server v1.33.4, containerd://1.7.24, policy AlwaysVerify
"""

CHECK_SUMMARY = """\
Will it pull?

status  workload        namespace  source
denied  Job/cleanup     prod       templates/job.yaml  (pre-delete hook, hidden by the node's cache)
ok      Deployment/api  prod       templates/api.yaml

DENIED  Job/cleanup  templates/job.yaml  (pre-delete hook)  [no-pull-secret]
  It names no pull secret.
  Fix: add one.

NOTE  Deployment/api  templates/api.yaml  [dangling-secret]
  One is missing.
  Fix: drop it.

Matched no image.

To look at a denied pod:
  kindpull check chart --keep-failed

FAIL  2 workloads: 1 ok, 1 denied; 2 findings: 1 error, 1 note; made by hand: prod/pull  (4.0 s)
Cluster kindpull: kubelet v1.34.3, API server v1.33.4, containerd://1.7.24, policy AlwaysVerify
"""


def test_the_summary_of_a_run(run_report, capsys):
    write_reports(run_report, Settings())
    assert capsys.readouterr() == (RUN_SUMMARY, "")


def test_the_summary_of_a_check(check_report, capsys):
    write_reports(check_report, Settings())
    assert capsys.readouterr() == (CHECK_SUMMARY, "")


@pytest.mark.parametrize("no_color", ["", "1"])
def test_no_color(run_report, capsys, monkeypatch, no_color):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("NO_COLOR", no_color)
    write_reports(run_report, Settings())
    assert ("\x1b[" in capsys.readouterr().out) == (not no_color)


def test_json_of_a_check_has_exactly_the_published_fields(check_report):
    del check_report.workloads[0], check_report.findings[0]
    job = {"kind": "Job", "namespace": "prod", "name": "cleanup", "release": "", "variant": ""}

    assert json.loads(render_json(check_report)) == {
        "schema": 1,
        "command": "check",
        "verdict": "fail",
        "basis": "observed",
        "question": "Will it pull?",
        "coverage": "",
        "answer": "",
        "made_by_hand": ["prod/pull"],
        "error": "",
        "seconds": 4,
        "watched_seconds": 0,
        "reproduce": "kindpull check chart",
        "cluster": {
            "name": "kindpull",
            "kubelet_version": "v1.34.3",
            "api_server_version": "v1.33.4",
            "runtime": "containerd://1.7.24",
            "policy": "AlwaysVerify",
        },
        "provenance": {
            "started": "2026-01-02T12:00:00Z",
            "commit": "0123456789abcdef",
            "dirty": True,
            "kindpull_version": "0.9",
            "architecture": "aarch64",
        },
        "charts": [{"name": "shop", "version": "1.2.3"}],
        "notes": ["Set a key.", "Matched no image."],
        "scenarios": [],
        "images": [],
        "releases": [],
        "workloads": [
            {
                **job,
                "path": "",
                "source": "templates/job.yaml",
                "status": "denied",
                "masked_by_cache": True,
                "containers": [{"name": "main", "image": "example.test/api:1", "status": "denied"}],
                "remarks": ["pre-delete hook"],
            }
        ],
        "findings": [
            {
                **job,
                "code": "no-pull-secret",
                "severity": "error",
                "message": "It names no pull secret.",
                "fix": "add one.",
                "source": "",
                "path": "",
                "ignored": False,
                "incomplete": False,
                "reason": "",
                "edits": [],
            }
        ],
    }


def test_json_of_a_scenario_has_exactly_the_published_fields(run_report):
    scenarios = json.loads(render_json(run_report))["scenarios"]

    assert scenarios[0]["cell"] is None
    assert scenarios[-1] == {
        "id": "policy/AlwaysVerify/pulled/none/Always",
        "group": "policy",
        "outcome": "failed",
        "seconds": 0.5,
        "shows": "",
        "message": "",
        "reproduce": "",
        "cell": {
            "policy": "AlwaysVerify",
            "origin": "pulled",
            "credentials": "none",
            "pull_policy": "Always",
            "expected": "denied",
            "observed": "pulled",
        },
    }


def junit_totals(report):
    root = ElementTree.fromstring(render_junit(report))
    return [int(root.get(name)) for name in ("tests", "failures", "errors", "skipped")]


def test_junit_of_a_run(run_report):
    root = ElementTree.fromstring(render_junit(run_report))
    failure = root.find(".//testcase[@name='cache/daemon']/failure")

    assert junit_totals(run_report) == [5, 2, 0, 1]
    assert [suite.get("name") for suite in root] == ["cache", "crd", "policy"]
    assert failure.get("message") == "Expected a denial."
    assert re.search("(?s)up --scenario cache/daemon.*Pulling.*401", failure.text)


@pytest.mark.parametrize(
    ("change", "totals"),
    [
        ({}, [2, 1, 0, 0]),
        ({"ignored": True}, [2, 0, 0, 1]),
        ({"severity": Severity.WARNING, "incomplete": True}, [2, 0, 0, 1]),
        ({"kind": "Widget"}, [3, 1, 0, 1]),
    ],
)
def test_junit_of_a_check_follows_the_findings(check_report, change, totals):
    check_report.findings[1] = replace(check_report.findings[1], **change)
    assert junit_totals(check_report) == totals


def test_junit_never_shows_a_pass_for_what_was_not_tested(check_report):
    untested = replace(check_report.workloads[0], status=Status.NOT_TESTED)

    assert junit_totals(Report("check", workloads=[untested])) == [1, 0, 0, 1]
    assert junit_totals(Report("run")) == [1, 0, 0, 1]
    assert junit_totals(Report("run", error="The registry died.")) == [1, 0, 1, 0]


def test_each_cell_of_the_grid_lies_under_its_headings(run_report):
    page = render_html(run_report)
    table = ElementTree.fromstring(re.search(r'(?s)<table class="matrix">.*?</table>', page)[0])
    credentials, pull_policies = (
        ["".join(heading.itertext()) for heading in row.iter("th")] for row in table.find("thead")
    )
    cells = ["".join(cell.itertext()) for cell in table.findall("tbody/tr/td")]

    assert credentials == ["none", "same-secret"]
    assert pull_policies == ["Always", "Never"] * 2
    assert cells == ["P!", "", "", "C"]
    assert table.find(".//a").get("title").endswith("expected denied, observed pulled")


@pytest.mark.parametrize("fixture", ["run_report", "check_report"])
def test_the_page_stands_alone_and_has_the_timeline_in_order(fixture, request):
    page = render_html(request.getfixturevalue(fixture))
    links = re.findall(r'href="([^"]*)"', page)

    assert links
    assert all(f'id="{link.removeprefix("#")}"' in page for link in links)
    assert not re.search(r"src=|<script|url\(|@import", page)
    assert re.search("(?s)12:00:00<.*Pulling.*12:00:01<.*HEAD manifest 401", page)


def test_the_page_says_when_it_ran_and_on_what(check_report):
    facts = dict(re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", render_html(check_report)))

    assert list(facts.items())[:4] == [
        ("Started", "2026-01-02 12:00 UTC"),
        ("Commit", "0123456789ab (dirty)"),
        ("Chart", "shop 1.2.3"),
        ("kindpull", "0.9"),
    ]


def test_a_step_of_kindpulls_is_a_mark_on_the_timeline(check_report):
    moments = check_report.findings[1].evidence.timeline
    step = TimelineEntry(moments[0].time, "kindpull", "Upgraded the release.")
    check_report.findings[1] = replace(
        check_report.findings[1], evidence=Evidence((*moments, step))
    )

    page = render_html(check_report)

    assert re.findall(r'<li class="(\w+).*\n *<time', page) == ["event", "request", "step"]
    assert ".timeline .step {" in page


def test_the_page_of_a_passing_run_shows_what_was_proved_without_a_click(run_report):
    passed = replace(run_report.scenarios[1], shows="A plugin with a secret pulls.")
    run_report.scenarios = [passed, run_report.scenarios[3]]

    unfolded = re.sub("(?s)<details>.*?</details>", "", render_html(run_report))

    assert re.search("(?s)What was proved.*A plugin with a secret pulls.*Policy matrix", unfolded)


def test_an_unfinished_run_says_why_in_every_form(everything, job_summary, capsys):
    write_reports(Report("run", "kindpull run", error="Interrupted by SIGTERM."), everything)

    kept = everything.artifacts / "unfinished" / "failure.txt"
    for path in (everything.json, everything.junit, everything.html, job_summary, kept):
        assert "Interrupted by SIGTERM." in path.read_text()
    assert "did not finish::Interrupted by SIGTERM." in capsys.readouterr().out
