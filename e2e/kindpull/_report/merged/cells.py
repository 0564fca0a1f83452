"""What one run says about one scenario, finding or workload."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from kindpull._config.codes import Code
from kindpull._report import digest
from kindpull._report.merged.runs import Run
from kindpull._report.model import (
    Finding,
    Report,
    ScenarioOutcome,
    Severity,
    Status,
    Verdict,
    WorkloadResult,
)


class Mark(StrEnum):
    FOUND = "found"
    FAILED = "failed"
    ERROR = "error"
    """The environment failed under a scenario."""
    ACCEPTED = "accepted"
    OTHER_FAULT = "other fault"
    """The workload is denied, and this finding is not why."""
    FINE = "fine"
    NOT_CHECKED = "not checked"


_OF_SCENARIOS = {
    ScenarioOutcome.PASSED: Mark.FINE,
    ScenarioOutcome.FAILED: Mark.FAILED,
    ScenarioOutcome.ERROR: Mark.ERROR,
    ScenarioOutcome.SKIPPED: Mark.NOT_CHECKED,
}


@dataclass(frozen=True)
class Cell:
    mark: Mark
    text: str = ""
    """The run's message, or why it did not check."""
    reproduce: str = ""
    severity: Severity = Severity.ERROR
    incomplete: bool = False
    seconds: float = 0

    @property
    def is_finding(self) -> bool:
        return self.mark in (Mark.FOUND, Mark.FAILED, Mark.ERROR, Mark.ACCEPTED)

    @property
    def tone(self) -> str:
        if self.mark is Mark.FINE:
            return "ok"
        if self.mark is Mark.NOT_CHECKED:
            return "unchecked"
        if self.mark is Mark.ACCEPTED:
            return "accepted"
        if self.mark is Mark.OTHER_FAULT:
            return "quiet"
        return "bad" if self.severity is Severity.ERROR else "warn"


@dataclass(frozen=True)
class Subject:
    """An object, as it is recognised from one run to the next."""

    release: str
    namespace: str
    name: str
    """KIND/NAME."""
    source: str
    path: str
    variant: str

    @classmethod
    def of(cls, item: WorkloadResult | Finding, report: Report) -> "Subject":
        release = item.release if report.releases else ""
        name = digest.object_name(item)
        return cls(release, item.namespace, name, item.source, item.path, item.variant)


class Results:
    """One run's results, indexed."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.scenarios = {each.id: each for each in run.report.scenarios}
        self.workloads: dict[Subject, list[WorkloadResult]] = defaultdict(list)
        self.findings: dict[tuple[Subject, str], list[Finding]] = defaultdict(list)
        self._cut_short: set[Subject] = set()
        self._reproduce: dict[Subject, str] = {}
        for report in (each.report for _, each in sorted(run.shards.items())):
            self._add(report)

    def _add(self, report: Report) -> None:
        ended = {e.name for e in report.releases if e.verdict in (Verdict.PASS, Verdict.FAIL)}
        lines = {each.name: each.reproduce for each in report.releases}
        for workload in report.workloads:
            self.workloads[subject := Subject.of(workload, report)].append(workload)
            if report.error and subject.release not in ended:
                self._cut_short.add(subject)
        for finding in report.findings:
            self.findings[subject := Subject.of(finding, report), finding.code].append(finding)
            self._reproduce[subject] = lines.get(subject.release) or report.reproduce

    def scenario_cell(self, name: str) -> Cell:
        if not (found := self.scenarios.get(name)):
            return self._absent()
        mark = _OF_SCENARIOS[found.outcome]
        return Cell(mark, found.message, found.reproduce, seconds=found.seconds)

    def workload_cell(self, subject: Subject) -> Cell:
        workloads = self.workloads.get(subject, [])
        if not workloads:
            return self._absent()
        if any(each.status is Status.DENIED for each in workloads):
            return Cell(Mark.OTHER_FAULT, "It is denied for another reason.")
        if untested := [each for each in workloads if each.status is Status.NOT_TESTED]:
            return Cell(Mark.NOT_CHECKED, ", ".join(("It was not tested", *untested[0].remarks)))
        if subject in self._cut_short:
            return Cell(Mark.NOT_CHECKED, "The run did not finish.")
        return Cell(Mark.FINE)

    def finding_cell(self, subject: Subject, code: str, finders: Sequence[Run]) -> Cell:
        """`finders` are the runs that have this finding."""
        if findings := self.findings.get((subject, code)):
            return replace(_found(findings), reproduce=self._reproduce[subject])
        cell = self.workload_cell(subject)
        if all(self._has_other_charts(each) for each in finders):
            return Cell(Mark.NOT_CHECKED, "The run is of another chart.")
        if cell.mark is Mark.FINE and (flag := self._lacks_step(code, finders)):
            return Cell(Mark.NOT_CHECKED, f"The run had no {flag}.")
        return cell

    def _has_other_charts(self, other: Run) -> bool:
        """Two charts that are checked alone may well give their objects the same names."""
        mine, theirs = ({each.name for each in run.report.charts} for run in (self.run, other))
        return bool(mine and theirs and not self.run.report.releases) and mine.isdisjoint(theirs)

    def _lacks_step(self, code: str, finders: Sequence[Run]) -> str | None:
        """A run that did not rotate or upgrade says nothing on what only those steps have found."""
        flags = ["--upgrade-from", *["--rotate"] * (code == Code.STALE_AFTER_ROTATION)]
        for flag in (each for each in flags if self.run.invocation.value(each) is None):
            if all(each.invocation.value(flag) is not None for each in finders):
                return flag
        return None

    def _absent(self) -> Cell:
        lacking = ", which lacks a shard" * self.run.lacks_a_shard
        return Cell(Mark.NOT_CHECKED, f"It is not in this run{lacking}.")


def _found(findings: Sequence[Finding]) -> Cell:
    counting = [each for each in findings if not each.ignored]
    lines = (
        line
        for each in findings
        for line in (
            each.message.rstrip(),
            each.fix and f"Fix: {each.fix}",
            each.reason and f"Reason: {each.reason}",
        )
    )
    return Cell(
        Mark.FOUND if counting else Mark.ACCEPTED,
        "\n".join(dict.fromkeys(filter(None, lines))),
        severity=min((each.severity for each in counting or findings), key=list(Severity).index),
        incomplete=any(each.incomplete for each in counting),
    )
