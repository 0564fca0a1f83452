from datetime import UTC, datetime, timedelta

import pytest

from kindpull._config.settings import Settings
from kindpull._report import model
from kindpull._report.model import ScenarioOutcome, Severity, Status

NOON = datetime(2026, 1, 2, 12, tzinfo=UTC)
CLUSTER = model.ClusterFacts(
    "kindpull", "v1.34.3", "containerd://1.7.24", "AlwaysVerify", "v1.33.4"
)
EVIDENCE = model.Evidence(
    timeline=(
        model.TimelineEntry(
            NOON + timedelta(seconds=1), "registry", "HEAD manifest 401", warning=True
        ),
        model.TimelineEntry(NOON, "daemon-x", "Pulling"),
    ),
    files={"pods.yaml": "kind: Pod\n"},
)


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def job_summary(monkeypatch, tmp_path, _plain_environment):
    """Be on GitHub Actions, with `tmp_path` as the checkout."""
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    return tmp_path / "summary.md"


@pytest.fixture
def everything(tmp_path):
    names = {"json": "r.json", "junit": "r.xml", "html": "r.html", "artifacts": "artifacts"}
    return Settings(**{setting: tmp_path / "out" / name for setting, name in names.items()})


def cell(credentials, pull_policy, expected, observed):
    return model.ScenarioResult(
        f"policy/AlwaysVerify/pulled/{credentials}/{pull_policy}",
        "policy",
        ScenarioOutcome.PASSED if expected == observed else ScenarioOutcome.FAILED,
        seconds=0.5,
        cell=model.MatrixCell(
            "AlwaysVerify", "pulled", credentials, pull_policy, expected, observed
        ),
    )


@pytest.fixture
def run_report():
    failed = model.ScenarioResult(
        "cache/daemon",
        "cache",
        ScenarioOutcome.FAILED,
        seconds=3,
        message="Expected a denial.\nIt used the cache.",
        reproduce="kindpull up --scenario cache/daemon",
        evidence=EVIDENCE,
    )
    scenarios = [
        failed,
        model.ScenarioResult("cache/plugin", "cache", ScenarioOutcome.PASSED, seconds=1.25),
        model.ScenarioResult("crd/pruned", "crd", ScenarioOutcome.SKIPPED, message="Not reached."),
        cell("same-secret", "Never", "cached", "cached"),
        cell("none", "Always", "denied", "pulled"),
    ]
    return model.Report("run", "kindpull run", CLUSTER, scenarios, seconds=9)


@pytest.fixture
def check_report(tmp_path):
    container = model.ContainerResult("main", "example.test/api:1", Status.DENIED)
    job, api = ("Job", "prod", "cleanup"), ("Deployment", "prod", "api")
    workloads = [
        model.WorkloadResult(*api, "templates/api.yaml", Status.OK),
        model.WorkloadResult(
            *job, "templates/job.yaml", Status.DENIED, True, (container,), ("pre-delete hook",)
        ),
    ]
    findings = [
        model.Finding("dangling-secret", Severity.NOTE, *api, "One is missing.", "drop it."),
        model.Finding(
            "no-pull-secret",
            Severity.ERROR,
            *job,
            "It names no pull secret.",
            "add one.",
            file=tmp_path / "my chart, v2" / "job.yaml",
            line=7,
            evidence=EVIDENCE,
        ),
    ]
    return model.Report(
        "check",
        "kindpull check chart",
        CLUSTER,
        [],
        workloads,
        findings,
        ["Set a key.", "Matched no image."],
        seconds=4,
        question="Will it pull?",
        made_by_hand=["prod/pull"],
        notices=["Matched no image."],
        provenance=model.Provenance(
            "2026-01-02T12:00:00Z", "0123456789abcdef", True, "0.9", "aarch64"
        ),
        charts=[model.ChartVersion("shop", "1.2.3")],
    )
