"""The merged report: a row for each finding, and a column for each run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kindpull._report import digest
from kindpull._report.cleaning import one_line
from kindpull._report.merged.cells import Cell, Mark, Results, Subject
from kindpull._report.merged.labels import labels_of
from kindpull._report.merged.runs import Run
from kindpull._report.model import VERDICTS_WORST_FIRST, Basis, Verdict, worst_verdict

_TONES_WORST_FIRST = ("bad", "warn", "accepted", "quiet", "unchecked", "ok")


@dataclass(frozen=True)
class Column:
    number: int
    label: tuple[str, ...]
    run: Run

    @property
    def name(self) -> str:
        return ", ".join(self.label)


@dataclass(frozen=True)
class Account:
    """What one or more runs say about a row, in the same words."""

    columns: Sequence[Column]
    cell: Cell
    """That of the first of them."""

    @property
    def where(self) -> str:
        return "; ".join(each.name for each in self.columns)


@dataclass(frozen=True)
class Row:
    group: str
    title: str
    details: tuple[str, ...]
    cells: Sequence[Cell]
    shows: str = ""

    @property
    def name(self) -> str:
        return "  ".join(map(one_line, (self.title, *self.details)))

    @property
    def tone(self) -> str:
        return min((each.tone for each in self.cells), key=_TONES_WORST_FIRST.index)


@dataclass(frozen=True)
class Total:
    """How many of a group's scenarios or workloads were fine in one run."""

    fine: int
    checked: int
    unchecked: int
    """Also those that only other runs have."""

    def __str__(self) -> str:
        rest = f", {self.unchecked} not checked" * bool(self.unchecked)
        return f"{self.fine} of {self.checked}{rest}" if self.checked else Mark.NOT_CHECKED

    @property
    def tone(self) -> str:
        if self.fine < self.checked:
            return "warn"
        return "unchecked" if self.unchecked else "ok"


@dataclass(frozen=True)
class Merged:
    columns: Sequence[Column]
    findings: Sequence[Row]
    """The findings and the broken scenarios, gravest first."""
    gaps: Sequence[Row]
    """What has no finding anywhere, and was not checked in a run of its command."""
    fine: Sequence[Row]
    totals: dict[str, list[Total]]
    unreadable: Sequence[str]
    """The error of each input that is no report."""

    @property
    def verdict(self) -> Verdict:
        of_runs = (each.run.verdict for each in self.columns)
        return Verdict.ERROR if self.unreadable else worst_verdict(of_runs)

    @property
    def tally(self) -> str:
        """Such as `3 runs: 1 fail, 2 pass; 1 finding`."""
        verdicts = Counter(each.run.verdict for each in self.columns)
        counts = ", ".join(f"{verdicts[v]} {v}" for v in VERDICTS_WORST_FIRST if verdicts[v])
        unread = len(self.unreadable)
        bases = {each.run.report.basis for each in self.columns}
        predicted = " (predicted)" * (bases == {Basis.PREDICTED})  # or else their names say so
        parts = (
            counts and f"{digest.many(len(self.columns), 'run')}{predicted}: {counts}",
            self.findings and digest.many(len(self.findings), "finding"),
            self.gaps and f"{len(self.gaps)} not checked in some runs",
            unread and f"{unread} input{'s' * (unread > 1)} could not be read",
        )
        return "; ".join(str(each) for each in parts if each)

    @property
    def facts(self) -> dict[str, str]:
        """The runs' provenance in short: the earliest start, and every value of the other facts."""
        values: dict[str, set[str]] = {}
        for column in self.columns:
            for term, fact in digest.provenance(column.run.report).items():
                values.setdefault(term, set()).add(fact)
        return {
            term: min(each) if term == "Started" else "; ".join(sorted(each))
            for term, each in values.items()
        }

    def accounts(self, row: Row) -> list[Account]:
        same: dict[tuple[Mark, str], list[Column]] = {}
        for column, cell in zip(self.columns, row.cells, strict=True):
            if cell.is_finding:
                same.setdefault((cell.mark, cell.text), []).append(column)
        return [Account(each, row.cells[each[0].number - 1]) for each in same.values()]


def merge(runs: Sequence[Run], unreadable: Sequence[str] = ()) -> Merged:
    labelled = enumerate(zip(labels_of(runs), runs, strict=True), 1)
    columns = [Column(number, label, run) for number, (label, run) in labelled]
    results = [Results(run) for run in runs]
    scenarios, workloads = list(_scenario_rows(results)), _workload_rows(results)
    findings = _finding_rows(results)
    explained = {subject for subject, _ in findings}
    rows = [*scenarios, *findings.values()]
    rows += (row for subject, row in workloads.items() if subject not in explained)

    found, gaps, fine = list[Row](), list[Row](), list[Row]()
    for row in sorted(rows, key=lambda each: _TONES_WORST_FIRST.index(each.tone)):
        if any(each.is_finding for each in row.cells):
            found.append(row)
        else:
            (gaps if _is_a_gap(row, runs) else fine).append(row)
    totals = _totals([*scenarios, *workloads.values()])
    return Merged(columns, found, gaps, fine, totals, unreadable)


def _scenario_rows(results: Sequence[Results]) -> Iterator[Row]:
    scenarios = {name: one for each in results for name, one in each.scenarios.items()}
    groups = list(dict.fromkeys(each.group for each in scenarios.values()))
    for one in sorted(scenarios.values(), key=lambda each: (groups.index(each.group), each.id)):
        cells = [each.scenario_cell(one.id) for each in results]
        yield Row(one.group, one.id, (), cells, one.shows)


def _workload_rows(results: Sequence[Results]) -> dict[Subject, Row]:
    return {
        subject: _row(subject, "", [each.workload_cell(subject) for each in results])
        for subject in dict.fromkeys(subject for each in results for subject in each.workloads)
    }


def _finding_rows(results: Sequence[Results]) -> dict[tuple[Subject, str], Row]:
    finders: dict[tuple[Subject, str], list[Run]] = {}
    for each in results:
        for key in each.findings:
            finders.setdefault(key, []).append(each.run)
    return {
        key: _row(*key, [each.finding_cell(*key, runs) for each in results])
        for key, runs in finders.items()
    }


def _row(subject: Subject, code: str, cells: Sequence[Cell]) -> Row:
    details = (
        subject.path and f"at {subject.path}",
        subject.release and f"of {subject.release}",
        subject.namespace and f"in {subject.namespace}",
        subject.source,
        subject.variant and f"with {subject.variant}",
        code and f"[{code}]",
    )
    group = f"workloads of {subject.release}" if subject.release else "workloads"
    return Row(group, subject.name or "input", tuple(filter(None, details)), cells)


def _is_a_gap(row: Row, runs: Sequence[Run]) -> bool:
    """That a `check` has no scenario, or a `run` no workload, is not news."""
    marks = [(run.report.command, cell.mark) for run, cell in zip(runs, row.cells, strict=True)]
    fine_in = {command for command, mark in marks if mark is Mark.FINE}
    return not fine_in or any(command in fine_in and m is not Mark.FINE for command, m in marks)


def _totals(rows: Sequence[Row]) -> dict[str, list[Total]]:
    groups: dict[str, list[Sequence[Cell]]] = {}
    for row in rows:
        groups.setdefault(row.group, []).append(row.cells)
    return {
        group: [
            Total(
                fine=sum(each.mark is Mark.FINE for each in column),
                unchecked=sum(each.mark is Mark.NOT_CHECKED for each in column),
                checked=sum(each.mark is not Mark.NOT_CHECKED for each in column),
            )
            for column in zip(*cells, strict=True)
        ]
        for group, cells in groups.items()
    }
