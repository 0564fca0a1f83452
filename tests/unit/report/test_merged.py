"""`kindpull report`, on the files that the other commands write."""

import copy
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from kindpull._cli.main import main
from kindpull._report.json_report import render_json
from kindpull._report.merged.invocation import Invocation
from kindpull._report.model import (
    Basis,
    ChartVersion,
    ClusterFacts,
    Finding,
    Provenance,
    ReleaseResult,
    Report,
    ScenarioOutcome,
    ScenarioResult,
    Severity,
    Status,
    Verdict,
    WorkloadResult,
)
from support.objects import deployment, project, stream, write_files
from support.releases import FIRST_RELEASE, SECOND_RELEASE

SUMMARY = """\
#  verdict     run     found
1  fail        1.35.0  2 scenarios: 1 passed, 1 failed
2  incomplete  1.36.0  1 scenario: 1 passed

Run 2: There is no report of shard 2 of 2.

1       2            finding
failed  not checked  crd/b

1       2            passed
1 of 1  1 of 1       cache
0 of 1  not checked  crd

crd/b
  Failed in run 1:
    It was failed.
    Reproduce: kindpull run -k crd/b

FAIL  2 runs: 1 fail, 1 incomplete; 1 finding
"""
FIRST_CHECK = """
from kindpull._report.json_report import render_json
from kindpull._report.model import *
job = "Job", "prod", "api"
workloads = [WorkloadResult(*job, "job.yaml", Status.DENIED)]
findings = [Finding("no-pull-secret", Severity.ERROR, *job, "None.", "Add one.", "job.yaml")]
print(render_json(Report("check", "kindpull check chart", workloads=workloads, findings=findings)))
"""
"""The first release could not predict, so its own model and writer stand in for a cluster."""


def cluster(minor):
    return (
        ClusterFacts("kindpull", f"v1.{minor}.0", "containerd://2.1") if minor else ClusterFacts()
    )


def run(minor, outcomes, flags="", **more):
    scenarios = [
        ScenarioResult(
            name,
            name.partition("/")[0],
            ScenarioOutcome(outcome),
            message=f"It was {outcome}." * (outcome != "passed"),
            reproduce=f"kindpull run -k {name}",
        )
        for name, outcome in outcomes.items()
    ]
    return Report("run", f"kindpull run {flags}", cluster(minor), scenarios, **more)


def shard(minor, number, outcome="passed", **more):
    flags = f"--shard {number}/2 --json out/{number}.json"
    return run(minor, {("cache/a", "crd/b")[number - 1]: outcome}, flags, **more)


def check(minor, status, *findings, flags="", name="api", **more):
    workload = WorkloadResult("Job", "prod", name, "job.yaml", Status(status))
    line = f"kindpull check chart {flags}"
    return Report("check", line, cluster(minor), [], [workload], list(findings), **more)


def finding(code="no-pull-secret", severity=Severity.ERROR, **more):
    return Finding(code, severity, "Job", "prod", "api", "None.", "Add one.", "job.yaml", **more)


@dataclass
class Outcome:
    code: int
    out: str
    err: str
    page: str
    junit: ElementTree.Element

    @property
    def columns(self):
        return [each.get("name") for each in self.junit]

    def marks(self, title):
        """The page's cells in the first row of that title."""
        row = re.search(rf'(?s)<th scope="row">(?:<a [^>]*>)?{title}<.*?</tr>', self.page)[0]
        return re.findall(r'class="mark [^>]*>([^<]*)<', row)

    def cases(self, name):
        found = (each for each in self.junit.iter("testcase") if each.get("name").startswith(name))
        return [each[0].tag if len(each) else "passed" for each in found]


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    """Takes reports, the bytes of files, or their names."""
    monkeypatch.chdir(tmp_path)

    def merge(*inputs):
        names = [each if isinstance(each, str) else f"{n}.json" for n, each in enumerate(inputs)]
        for name, each in zip(names, inputs, strict=True):
            if not isinstance(each, str):
                Path(name).write_bytes(each if type(each) is bytes else render_json(each).encode())
        code = main(["report", *names, "--html=all.html", "--junit=all.xml"])
        page, junit = Path("all.html").read_text(), ElementTree.parse("all.xml").getroot()
        return Outcome(code, *capsys.readouterr(), page, junit)

    return merge


def test_the_summary(report):
    merged = report(shard(36, 1), shard(35, 2, "failed"), shard(35, 1))

    assert (merged.code, merged.out, merged.err) == (1, SUMMARY, "")
    assert merged.marks("crd/b") == ["failed", "not checked"]
    assert merged.cases("crd/b") == ["failure", "skipped"]
    assert merged.cases("cache/a") == ["passed", "passed"]


def test_the_shards_of_each_version_and_architecture_are_one_column(report):
    machines = [Provenance(architecture=each) for each in ("x86_64", "aarch64")]
    shards = (shard(v, n, provenance=m) for n in (2, 1) for v in (36, 35) for m in machines)

    merged = report(*shards)

    assert merged.code == 0
    assert merged.columns == [f"1.{v}.0, {m}" for v in (35, 36) for m in ("x86_64", "aarch64")]
    assert merged.marks("crd") == ["1 of 1"] * 4


@pytest.mark.parametrize(
    "other",
    [
        shard(36, 2),
        shard(35, 1, seconds=1),
        shard(35, 2, provenance=Provenance(commit="abc")),
        run(35, {"crd/b": "passed"}, "--shard 2/3"),
        run(35, {"crd/b": "passed"}, "--shard 2/2 -k crd"),
    ],
)
def test_a_shard_of_another_run_does_not_stand_in_for_a_missing_one(report, other):
    merged = report(shard(35, 1), other)

    assert (merged.code, len(set(merged.columns))) == (4, 2)
    assert merged.cases("kindpull run") == ["error", "error"]
    assert "There is no report of shard 2 of 2." in merged.page


def test_a_shard_that_never_had_a_cluster_joins_its_run(report):
    merged = report(shard(None, 2, "skipped", error="Interrupted."), shard(35, 1))

    assert (merged.code, merged.columns) == (3, ["1.35.0"])
    assert merged.marks("crd/b") == ["not checked"]
    assert "Shard 2 of 2 did not finish: Interrupted." in merged.out


def test_many_missing_shards_are_counted(report):
    merged = report(run(35, {"cache/a": "passed"}, "--shard 2/900000000"))

    assert "shards 1, 3, 4, 5, 6, 7, 8, 9 and 899999991 more of 900000000." in merged.out


@pytest.mark.parametrize(
    ("outcomes", "code"),
    [
        (("passed", "passed"), 0),
        (("passed", "skipped"), 4),
        (("skipped", "failed"), 1),
        (("error", "failed"), 3),
    ],
)
def test_the_exit_code_is_the_worst(report, outcomes, code):
    assert report(*(run(35 + n, {"a/b": each}) for n, each in enumerate(outcomes))).code == code


def test_shards_that_all_have_no_workload_are_incomplete(report):
    empty = (Report("check", f"kindpull check --shard {n}/2", may_be_empty=True) for n in (1, 2))

    merged = report(*empty)

    assert (merged.code, merged.cases("kindpull check")) == (4, ["skipped"])


@pytest.mark.parametrize(
    ("other", "mark", "case"),
    [
        (check(36, "denied", finding()), "found", "failure"),
        (check(36, "ok", finding(severity=Severity.WARNING)), "found", "system-out"),
        (check(36, "ok", finding(severity=Severity.NOTE, incomplete=True)), "found", "skipped"),
        (check(36, "denied", finding(ignored=True, reason="Known.")), "accepted", "skipped"),
        (check(36, "ok"), "fine", "passed"),
        (check(36, "denied", finding("secret-not-found")), "other fault", "skipped"),
        (check(36, "not-tested"), "not checked", "skipped"),
        (check(36, "ok", name="web"), "not checked", "skipped"),
        (check(36, "ok", error="Interrupted."), "not checked", "skipped"),
        (run(36, {"cache/a": "passed"}), "not checked", "skipped"),
    ],
)
def test_what_a_cell_says(report, other, mark, case):
    merged = report(check(35, "denied", finding()), other)

    assert merged.marks("Job/api") == ["found", mark]
    assert merged.cases("Job/api  in prod  job.yaml  [no-pull-secret]") == ["failure", case]


@pytest.mark.parametrize(
    ("code", "flags", "mark"),
    [
        ("stale-after-rotation", "--rotate", "not checked"),
        ("no-pull-secret", "--rotate", "fine"),
        ("secret-not-found", "--upgrade-from git:v1", "not checked"),
    ],
)
def test_a_run_is_not_fine_for_a_step_that_it_did_not_take(report, code, flags, mark):
    broken = check(35, "denied", finding(code), flags=flags)

    merged = report(broken, check(36, "ok"), check(37, "ok", flags=flags))

    assert merged.marks("Job/api") == ["found", mark, "fine"]


def test_a_namesake_in_another_chart_is_not_the_same_workload(report):
    broken = check(35, "denied", finding(), charts=[ChartVersion("shop", "1")])
    others = (check(36, "ok", charts=[ChartVersion(name, "2")]) for name in ("shop", "blog"))

    assert report(broken, *others).marks("Job/api") == ["found", "fine", "not checked"]


def test_predictions_are_said_to_be_so(report):
    assert "PASS  1 run (predicted): 1 pass" in report(check(35, "ok", basis=Basis.PREDICTED)).out


def test_a_release_that_ended_is_fine_although_another_could_not_be_checked(report):
    shop = ReleaseResult("shop", "prod", Verdict.PASS)
    other = ReleaseResult("db", "prod", Verdict.ERROR, error="It does not render.")
    partly = check(35, "ok", releases=[shop, other], error="1 of 2 releases could not be checked.")
    partly.workloads = [replace(partly.workloads[0], release="shop")]

    merged = report(partly)

    assert (merged.code, merged.marks("workloads of shop")) == (3, ["1 of 1"])
    assert "Release db: It does not render." in merged.out


def test_what_only_some_runs_have_checked_is_listed(report):
    many = {f"cache/{n:02}": "passed" for n in range(13)}

    merged = report(run(35, many), run(36, {"cache/00": "passed"}), check(37, "ok"))

    assert merged.code == 0
    assert merged.marks("cache/12") == ["fine", "not checked", "not checked"]
    assert merged.marks("cache") == ["13 of 13", "1 of 1,\n12 not checked", "not checked"]
    assert "and 2 more" in merged.out
    assert "12 not checked in some runs" in merged.out


@pytest.mark.parametrize(
    ("change", "columns"),
    [
        ({"basis": Basis.PREDICTED}, ["observed", "predicted"]),
        ({"reproduce": "kindpull check chart --policy off"}, ["check", "off"]),
        ({"reproduce": "kindpull check chart -f b.yaml"}, ["check", "-f b.yaml"]),
        ({"reproduce": "kindpull check chart --kubernetes 1.36"}, ["check", "1.36"]),
        ({"charts": [ChartVersion("shop", "2.0")]}, ["check", "shop 2.0"]),
        ({"seconds": 5}, ["0.json", "1.json"]),
    ],
)
def test_a_column_is_named_by_what_sets_it_apart(report, change, columns):
    first = check(None, "ok")

    assert report(first, replace(first, **change)).columns == columns


@pytest.mark.parametrize(
    "line",
    [
        "kindpull run -k cache --shard 2/3",
        "kindpull -v run --shard=2/3 -kcache -j2 --json - --keep --name 'a b'",
        "kindpull run -k cache --shard 02/3 --html it's",
    ],
)
def test_a_command_line_is_read_however_it_was_typed(line):
    assert Invocation.of(line) == Invocation((("-k", "cache"),), 2, 3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_report_that_a_windows_shell_saved_is_read(report, encoding):
    assert report(render_json(check(35, "denied", finding())).encode(encoding)).code == 1


def test_a_report_that_is_given_twice_counts_once(report):
    merged = report(shard(35, 1), "0.json", "./0.json", shard(35, 1))

    assert (merged.code, merged.columns) == (4, ["1.35.0"])


def edited(**changes):
    return json.dumps(json.loads(render_json(check(35, "ok"))) | changes).encode()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("absent.json", "Cannot read absent.json: No such file"),
        (".", "Cannot read .: Is a directory"),
        (b" \n", "1.json is empty."),
        (b"<html>", "1.json, line 1: this is not JSON."),
        (b'{"a": "\xff"}', "this is not UTF-8 text"),
        (b"[]", "1.json is not a kindpull report."),
        pytest.param(b"[" * 200_000, "1.json", id="deep"),
        (b'{"schema": 1, "name": "a status"}', "1.json is not a kindpull report."),
        (b'{"schema": 1, "command": "run"}', ".verdict is missing"),
        pytest.param(edited(schema=2), "has schema 2, and this kindpull reads", id="newer"),
        pytest.param(edited(verdict=["pass"]), ".verdict has a value", id="verdict"),
        pytest.param(edited(seconds=float("nan")), ".seconds has a value", id="seconds"),
        pytest.param(edited(findings=[{}]), ".findings[0].code is missing", id="finding"),
        pytest.param(edited(cluster=None), ".cluster has a value", id="cluster"),
        pytest.param(edited(notes="a"), ".notes has a value", id="notes"),
    ],
)
def test_bad_input_is_named_and_the_rest_is_still_merged(report, bad, message):
    merged = report(check(36, "ok"), bad)

    assert (merged.code, merged.columns) == (2, ["inputs", "1.36.0"])
    assert message in merged.err
    assert message in merged.page
    assert "<title>kindpull report: error<" in merged.page


def test_an_earlier_page_does_not_outlive_a_night_with_no_report(report, job_summary):
    assert report(check(35, "ok")).code == 0

    merged = report("reports/*.json")

    assert (merged.code, merged.cases("kindpull report")) == (2, ["error"])
    assert "kindpull report: error" in job_summary.read_text()


@pytest.mark.parametrize("flag", ["--html", "--junit"])
@pytest.mark.parametrize("target", ["a.json", "link", "b.json"])
def test_no_report_is_overwritten(tmp_path, monkeypatch, flag, target):
    monkeypatch.chdir(tmp_path)
    text = render_json(check(35, "ok"))
    write_files(tmp_path, {"a.json": text, "b.json": text})
    Path("link").symlink_to("a.json")

    assert main(["report", "a.json", flag, target]) == 2
    assert Path(target).read_text() == text


def test_users_text_stays_text(report, job_summary):
    text = "<img src=x>|`\x1b[2J\ud800\n::error::x ##[group]"
    found = replace(finding(), name=text, message=text, fix=text, source=text, namespace=text)
    first = check(35, "denied", found, flags="-f '<img>'", error=text, notes=[text])
    first.provenance, first.charts = Provenance(text, text), [ChartVersion(text, text)]
    second = copy.deepcopy(first)
    second.provenance = Provenance(architecture=text)

    merged = report(first, second)

    assert merged.code == 3
    assert not re.search(r"(?m)<img|\x1b|^\s*::|##\[", merged.page)
    assert "<img src=x>" in merged.junit.find(".//failure").text
    assert re.fullmatch(r"(?s)::stop-commands::(\w+)\n[^\x1b]*::\1::\n", merged.out)
    outside_code = re.sub(r"(?s)(`+)(?!`).*?(?<!`)\1(?!`)", "", job_summary.read_text())
    assert "<img" not in outside_code


def test_the_job_summary_has_the_table(report, job_summary):
    report(check(35, "denied", finding()), check(36, "ok"))

    assert "[no-pull-secret] ` | **found** | fine |" in job_summary.read_text()


def test_the_reports_of_earlier_releases_are_read_whole(report, kindpull, released, tmp_path):
    files = {"a.yaml": stream(deployment("api")), "b.yaml": stream(deployment("web"))}
    releases = ({"name": name[0], "paths": [name]} for name in files)
    write_files(tmp_path, files | {"kindpull.toml": project(*releases)})
    for n in (1, 2):
        words = ("check", "--predict", f"--shard={n}/2", f"--json=second-{n}.json")
        kindpull(*words, env=released(SECOND_RELEASE), cwd=tmp_path)
    env = os.environ | released(FIRST_RELEASE)
    first = subprocess.check_output([sys.executable, "-c", FIRST_CHECK], env=env)

    whole = report("second-1.json", "second-2.json")

    assert (whole.code, len(whole.columns)) == (1, 1)
    assert whole.marks("Deployment/api") == whole.marks("Deployment/web") == ["found"]
    assert "There is no report of shard 2 of 2." in report("second-1.json").out
    assert b"basis" not in first
    assert report(first, check(36, "ok")).marks("Job/api") == ["found", "fine"]
