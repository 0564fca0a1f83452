"""The merged report as JUnit: a suite for each run, and in it a case for each row."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement

from kindpull._report import digest
from kindpull._report.cleaning import first_line
from kindpull._report.junit import add_totals, as_document
from kindpull._report.merged.cells import Cell, Mark
from kindpull._report.merged.table import Column, Merged
from kindpull._report.model import Verdict


def render_merged_junit(merged: Merged) -> str:
    root = Element("testsuites", name="kindpull report")
    if merged.unreadable:
        suite = SubElement(root, "testsuite", name="inputs")
        suite.append(_broken("inputs", "kindpull report", "\n".join(merged.unreadable)))
        add_totals(suite, 0)
    for index, column in enumerate(merged.columns):
        suite = SubElement(root, "testsuite", name=column.name)
        properties = SubElement(suite, "properties")
        for name, value in _facts(column).items():
            SubElement(properties, "property", name=name, value=value)
        suite.extend(_own_cases(column))
        for row in (*merged.findings, *merged.gaps):
            suite.append(_row_case(column, row.name, row.cells[index]))
        for row in (each for each in merged.fine if each.cells[index].mark is Mark.FINE):
            suite.append(_row_case(column, row.name, row.cells[index]))
        add_totals(suite, column.run.report.seconds)
    return as_document(root, sum(each.run.report.seconds for each in merged.columns))


def _facts(column: Column) -> dict[str, str]:
    report = column.run.report
    return {
        "verdict": column.run.verdict,
        "basis": report.basis,
        "kubelet_version": report.cluster.kubelet_version,
        "policy": column.run.policy,
        "commit": report.provenance.commit,
    }


def _case(suite: str, name: str, seconds: float = 0) -> Element:
    """CI systems tell cases apart by class and name, so the class holds the run."""
    return Element("testcase", classname=f"kindpull.{suite}", name=name, time=f"{seconds:.3f}")


def _broken(suite: str, name: str, text: str) -> Element:
    case = _case(suite, name)
    SubElement(case, "error", message=first_line(text)).text = text
    return case


def _own_cases(column: Column) -> Iterator[Element]:
    """A run that broke off, lacks a shard or left something out must not be a list of passes."""
    name = f"kindpull {column.run.report.command}"
    if problems := column.run.problems:
        yield _broken(column.name, name, "\n".join(problems))
    elif column.run.verdict is Verdict.INCOMPLETE:
        case = _case(column.name, name)
        SubElement(case, "skipped", message=f"incomplete: {digest.tally(column.run.report)}")
        yield case


def _row_case(column: Column, name: str, cell: Cell) -> Element:
    case = _case(column.name, name, cell.seconds)
    message = first_line(cell.text)
    if cell.tone == "bad":
        text = "\n\n".join(
            filter(None, (cell.text, cell.reproduce and f"Reproduce: {cell.reproduce}"))
        )
        tag = "error" if cell.mark is Mark.ERROR else "failure"
        SubElement(case, tag, message=message).text = text
    elif cell.mark is Mark.FOUND and not cell.incomplete:
        SubElement(case, "system-out").text = cell.text
    elif cell.mark is not Mark.FINE:
        SubElement(case, "skipped", message=f"{cell.mark}: {message}")
    return case
