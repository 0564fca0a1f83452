"""Where reports go, and what happens when they cannot."""

import itertools
import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from kindpull._config.parsers import STANDARD_OUTPUT
from kindpull._config.settings import Settings
from kindpull._host.errors import InfrastructureError, UsageError
from kindpull._report.write import check_destinations, write_reports
from support.releases import FIRST_RELEASE


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"json": "-", "html": "-"}, "--json and --html both go to standard output"),
        ({"json": "-", "junit": "/dev/stdout"}, "both go to standard output"),
        ({"json": "new/a", "junit": "new/a"}, "--json and --junit both go to"),
        ({"json": "file", "junit": "link"}, "both go to"),
        ({"json": "new", "artifacts": "new"}, "both go to"),
        ({"json": "new", "html": "new/a"}, "as a file, and --html as a folder"),
        ({"json": "new/a", "html": "file"}, "--html: .* is not an HTML report"),
        ({"html": "folder"}, "--html: .* is a folder"),
        ({"artifacts": "file"}, "--artifacts: .* is a file"),
        ({"artifacts": "-"}, "cannot go to standard output"),
        ({"json": "file/a"}, "cannot write to .*Not a directory"),
        ({"json": "x" * 300}, "cannot write to .*too long"),
    ],
)
def test_a_bad_destination_is_refused_and_nothing_changes(tmp_path, given, cause):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").write_text("mine")
    (tmp_path / "link").symlink_to("file")
    paths = {name: STANDARD_OUTPUT if to == "-" else tmp_path / to for name, to in given.items()}

    with pytest.raises(UsageError, match=cause):
        check_destinations(Settings(**paths))

    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "folder", "link"]
    assert (tmp_path / "file").read_text() == "mine"


@pytest.mark.parametrize("is_first_release", [False, True])
def test_a_report_replaces_only_one_of_its_own_kind(kindpull, released, tmp_path, is_first_release):
    kinds = ("json", "junit", "html")
    env = {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
    env |= released(FIRST_RELEASE) if is_first_release else {}
    kindpull("run", "-k", "crd", *(f"--{each}={each}" for each in kinds), cwd=tmp_path, env=env)

    assert all((tmp_path / each).stat().st_size for each in kinds)
    check_destinations(Settings(**{each: tmp_path / each for each in kinds}))
    for kind, other in itertools.permutations(kinds, 2):
        with pytest.raises(UsageError, match="that kindpull wrote"):
            check_destinations(Settings(**{kind: tmp_path / other}))


def test_an_empty_file_is_replaced(run_report, tmp_path):
    settings = Settings(json=tmp_path / "made-by-mktemp")
    settings.json.touch()

    check_destinations(settings)
    write_reports(run_report, settings)

    assert json.loads(settings.json.read_text())["schema"] == 1


def test_a_refusal_names_where_the_setting_came_from(tmp_path):
    with pytest.raises(UsageError, match=r"^KINDPULL_JSON: "):
        check_destinations(Settings(json=tmp_path, origins={"json": "KINDPULL_JSON"}))


def test_missing_folders_are_made_and_left_empty(everything, tmp_path):
    check_destinations(everything)
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "out", everything.artifacts]


def test_a_report_on_standard_output_has_it_to_itself(check_report, job_summary, capsys):
    write_reports(check_report, Settings(json=STANDARD_OUTPUT))

    out, err = capsys.readouterr()
    assert json.loads(out)["verdict"] == "fail"
    assert "DENIED" in err
    assert "::error " in err


def test_a_link_and_a_pipe_are_written_through(run_report, tmp_path):
    (tmp_path / "link").symlink_to("target")
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    settings = Settings(json=tmp_path / "pipe", junit=tmp_path / "link")

    check_destinations(settings)
    write_reports(run_report, settings)

    with os.fdopen(reader) as pipe:
        assert json.load(pipe)["schema"] == 1
    assert (tmp_path / "target").read_text().startswith("<?xml")


def test_one_failing_writer_loses_no_other(run_report, everything, capsys):
    everything.json.mkdir(parents=True)

    with pytest.raises(InfrastructureError, match=r"write --json to .*r\.json: Is a directory"):
        write_reports(run_report, everything)

    assert everything.junit.exists()
    assert everything.html.exists()
    assert (everything.artifacts / "cache_daemon").exists()
    assert "FAIL " in capsys.readouterr().out


@pytest.mark.parametrize("to_standard_output", ["None", "Path('-')"])
def test_a_closed_pipe_is_no_error_and_jinja_is_not_loaded(tmp_path, to_standard_output):
    program = (
        "from kindpull._report.write import *; from kindpull._report.model import Report;"
        f"write_reports(Report('run'), Settings(json={to_standard_output}, junit=Path('r.xml')));"
        "assert 'jinja2' not in sys.modules"
    )
    reader, writer = os.pipe()
    os.close(reader)

    with os.fdopen(writer) as closed:
        subprocess.run([sys.executable, "-c", program], stdout=closed, cwd=tmp_path, check=True)

    assert (tmp_path / "r.xml").exists()


def test_each_failure_gets_a_folder(run_report, tmp_path, capsys):
    write_reports(run_report, Settings(artifacts=tmp_path))

    folder, _ = sorted(tmp_path.iterdir())
    assert {path.name: path.read_text() for path in folder.iterdir()} == {
        "failure.txt": "FAILED  cache/daemon\nExpected a denial.\nIt used the cache.\n",
        "reproduce.sh": "#!/bin/sh\nkindpull up --scenario cache/daemon\n",
        "timeline.txt": "2026-01-02T12:00:00Z   daemon-x  Pulling\n"
        "2026-01-02T12:00:01Z ! registry  HEAD manifest 401\n",
        "pods.yaml": "kind: Pod\n",
    }
    assert f"Evidence: {folder}\n" in capsys.readouterr().out


def test_notes_and_ignored_findings_get_no_folder(check_report, tmp_path):
    check_report.findings.append(replace(check_report.findings[1], name="known", ignored=True))
    write_reports(check_report, Settings(artifacts=tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["no-pull-secret_Job_prod_cleanup"]


def test_artifacts_leave_what_is_there_alone(run_report, tmp_path):
    mine = tmp_path / "cache_daemon" / "failure.txt"
    mine.parent.mkdir()
    mine.write_text("mine")
    (tmp_path / "cache_daemon.2").symlink_to("elsewhere")

    write_reports(run_report, Settings(artifacts=tmp_path))

    assert mine.read_text() == "mine"
    assert not (tmp_path / "elsewhere").exists()
    assert (tmp_path / "cache_daemon.3" / "pods.yaml").exists()


def test_no_name_leads_out_of_its_folder_or_replaces_another(run_report, tmp_path):
    failed, root = run_report.scenarios[0], tmp_path / "deep" / "artifacts"
    names = ["../up", str(tmp_path / "absolute"), "..", "", "a:b", "a?b", "failure.txt", "x" * 300]
    evidence = replace(failed.evidence, files=dict.fromkeys(names, "text"))
    run_report.scenarios = [replace(failed, id=name, evidence=evidence) for name in names]

    write_reports(run_report, Settings(artifacts=root))

    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) == len(names) * (len(names) + 3)
    assert {file.parent.parent for file in files} == {root}
