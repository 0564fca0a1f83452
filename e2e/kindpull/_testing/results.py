"""What a pytest run leaves for its reader: the reports, and the way to each kept sandbox."""

import contextlib
import os
import shlex
import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import pytest

from kindpull._config.settings import Settings
from kindpull._host.errors import KindpullError
from kindpull._pulls.workspace import Workspace
from kindpull._report.cleaning import cleaned
from kindpull._report.model import (
    ClusterFacts,
    Evidence,
    Report,
    ScenarioOutcome,
    ScenarioResult,
)
from kindpull._report.provenance import provenance_of
from kindpull._report.write import check_destinations, write_reports
from kindpull._testing.fixtures import KEEP_FAILED, WORKSPACE
from kindpull._testing.keeping import keep_sandbox

REPORT_SETTINGS = ("json", "junit", "html", "artifacts")


@dataclass
class Results:
    """Of the tests that use kindpull. Under xdist each worker sends its own to the controller."""

    started: float = field(default_factory=time.time)
    header: str = ""
    cluster: ClusterFacts = field(default_factory=ClusterFacts)
    tests: dict[str, ScenarioResult] = field(default_factory=dict)
    kept: list[str] = field(default_factory=list)
    """For each kept sandbox, how to look at it and how to remove it."""

    def record(
        self, item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport
    ) -> None:
        """Call after each phase of a test. Its sandbox is still there until the last."""
        if report.when == "setup":
            summary = getattr(getattr(item, "obj", None), "__doc__", None) or ""
            self.tests[item.nodeid] = ScenarioResult(
                item.nodeid, item.location[0], ScenarioOutcome.SKIPPED, shows=summary.strip()
            )
        if (result := self.tests.get(item.nodeid)) is None:
            return
        result = replace(result, seconds=result.seconds + report.duration)
        if report.failed and not result.message:
            result = self._failed(result, item, call, report)
        elif report.passed and report.when == "call":
            result = replace(result, outcome=ScenarioOutcome.PASSED)
        self.tests[item.nodeid] = result
        if report.skipped:  # the test's author meant it, so the run is not incomplete
            del self.tests[item.nodeid]

    def add(self, other: "Results") -> None:
        self.started = min(self.started, other.started)
        if other.header:
            self.header, self.cluster = other.header, other.cluster
        self.tests |= other.tests
        self.kept += other.kept

    def write(self, settings: Settings, *, is_interrupted: bool) -> None:
        if not any(getattr(settings, name) for name in REPORT_SETTINGS):
            return
        check_destinations(settings)
        started = datetime.fromtimestamp(self.started, UTC)
        report = Report(
            "pytest",
            cluster=replace(self.cluster, policy=""),  # each test may have its own
            provenance=replace(provenance_of(()), started=f"{started:%Y-%m-%dT%H:%M:%SZ}"),
            scenarios=sorted(self.tests.values(), key=lambda test: test.id),
            seconds=time.time() - self.started,
            error="Interrupted." if is_interrupted else "",
        )
        write_reports(report, settings, files_only=True)

    def _failed(
        self,
        result: ScenarioResult,
        item: pytest.Item,
        call: pytest.CallInfo[None],
        report: pytest.TestReport,
    ) -> ScenarioResult:
        space = None if report.when == "teardown" else item.stash.get(WORKSPACE, None)
        error = call.excinfo.value if call.excinfo else None
        is_verdict = report.when == "call" and not isinstance(error, KindpullError)
        test = _as_typed(item)
        result = replace(
            result,
            outcome=ScenarioOutcome.FAILED if is_verdict else ScenarioOutcome.ERROR,
            message=call.excinfo.exconly(tryshort=True) if call.excinfo else report.longreprtext,
            reproduce=shlex.join(["pytest", test, KEEP_FAILED]),
        )
        if space is None:
            return result
        result = replace(result, evidence=_evidence(space))
        if item.config.getoption(KEEP_FAILED):
            try:
                self.kept.append(keep_sandbox(space, test))
            except KindpullError as problem:
                self.kept.append(f"Could not keep the sandbox of {test}: {problem}")
        # Only this sandbox knows the passwords that its test chose.
        return cleaned(Report("pytest", scenarios=[result], redactor=space.redactor)).scenarios[0]


def _as_typed(item: pytest.Item) -> str:
    """Return the argument that selects a test from the folder in which pytest was started."""
    path = os.path.relpath(item.path, item.config.invocation_params.dir)
    return f"{path}::{item.nodeid.partition('::')[2]}"


def _evidence(space: Workspace) -> Evidence | None:
    if any(getattr(space.cluster.settings, name) for name in REPORT_SETTINGS):
        with contextlib.suppress(KindpullError):  # the cluster may be what failed
            return space.evidence.collect(space.cluster.watch.pods(space.namespace))
    return None
