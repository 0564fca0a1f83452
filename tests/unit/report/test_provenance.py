"""A report says when it ran, on which commit and chart, and with which kindpull."""

import subprocess
from datetime import UTC, datetime
from importlib.metadata import version

from kindpull._report.provenance import provenance_of
from support.checking import predict
from support.objects import template, write_chart


def git(folder, *words):
    who = ("-c", "user.name=t", "-c", "user.email=t@example.test", "-c", "commit.gpgsign=false")
    return subprocess.check_output(["git", *who, *words], cwd=folder, text=True).strip()


def committed(folder):
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "First")
    return git(folder, "rev-parse", "HEAD")


def test_a_check_names_the_commit_of_its_input_and_its_chart(tmp_path):
    chart = tmp_path / "shop"
    write_chart(chart, {"templates/api.yaml": template("api")})
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.2.3-rc.1}")
    commit, before = committed(chart), datetime.now(UTC).replace(microsecond=0)

    report = predict(chart).report

    found = report["provenance"]
    assert (found["commit"], found["dirty"]) == (commit, False)
    assert found["kindpull_version"] == version("kindpull")
    assert before <= datetime.fromisoformat(found["started"]) <= datetime.now(UTC)
    assert report["charts"] == [{"name": "shop", "version": "1.2.3-rc.1"}]


def test_only_a_tracked_file_makes_the_tree_dirty(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pod.yaml").write_text("a")
    committed(tmp_path)

    (tmp_path / "report.json").write_text("{}")
    assert not provenance_of().dirty
    (tmp_path / "pod.yaml").write_text("bb")
    assert provenance_of(["pod.yaml"]).dirty


def test_there_is_no_commit_without_a_repository_a_first_commit_or_git(tmp_path, monkeypatch):
    assert provenance_of([str(tmp_path)]).commit == ""
    git(tmp_path, "init", "-q")
    assert provenance_of([str(tmp_path)]).commit == ""
    monkeypatch.setenv("PATH", "")
    assert provenance_of().commit == ""
