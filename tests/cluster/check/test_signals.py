"""A signal in the middle of a repository's check, with a provider and node labels in place."""

import json
import signal

import pytest

from cluster.helpers import background, finish, read_until, until
from support.objects import deployment, project, stream, template, write_chart, write_files


@pytest.fixture
def repository(tmp_path, monkeypatch):
    files = {
        "templates/api.yaml": template("api", keyed=True),
        "templates/csi.yaml": template("csi", when=".Values.csi.enabled"),
    }
    write_chart(tmp_path / "shop", files, "imagePullSecrets: []\ncsi: {enabled: false}\n")
    releases = project(
        {"name": "shop", "paths": ["shop"], "explore": True},
        {"name": "last", "paths": ["last.yaml"]},
        node_credentials=["cloud.example"],
        node_preset="nvidia-gpu",
    )
    files = {"kindpull.toml": releases, "last.yaml": stream(deployment("last"))}
    monkeypatch.chdir(write_files(tmp_path, files))
    return tmp_path


@pytest.mark.parametrize(
    ("stop", "stage", "verdicts"),
    [
        (signal.SIGINT, "shop with csi.enabled", ["incomplete", "incomplete"]),
        (signal.SIGTERM, "last", ["pass", "incomplete"]),  # --write-baseline accepts csi's denial
    ],
)
def test_it_reports_what_it_has_and_leaves_nothing(
    cluster, contents, repository, stop, stage, verdicts
):
    before = contents()

    with background("check", "--json=report.json", "--write-baseline=known.yaml") as check:
        read_until(check, f"Checking {stage}")
        until("its probe", lambda: cluster.api.items("v1", "Pod", "default"))
        assert cluster.provider
        check.send_signal(stop)
        code, said = finish(check)

    report = json.loads((repository / "report.json").read_text())
    assert (code, report["verdict"]) == (128 + stop, "error"), said
    assert "api" in [each["name"] for each in report["workloads"]]
    assert [each["verdict"] for each in report["releases"]] == verdicts
    assert not (repository / "known.yaml").exists()
    assert contents() - before == set()
    assert cluster.provider is None
