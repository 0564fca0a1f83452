"""All the findings of a check: each once, placed at its line, and marked if it is accepted."""

import functools
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kindpull._analysis.codes import Code, Ignore
from kindpull._analysis.findings import (
    dangling,
    denied,
    needs_cluster,
    not_propagated,
    operator_not_run,
    priority_outlier,
    rejected,
    stale,
    unknown_field,
)
from kindpull._analysis.findings.advice import Advisor
from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.outcomes import Outcomes
from kindpull._host.errors import UsageError
from kindpull._host.text import read_text
from kindpull._report.model import Finding, Severity

_MEAN_UNTESTED = (Code.OPERATOR_NOT_RUN, Code.NEEDS_CLUSTER)


def collect_findings(
    outcomes: Outcomes, advisor: Advisor, ignores: Sequence[Ignore]
) -> list[Finding]:
    # An object can meet the same fault at several points of the release's life.
    distinct: dict[Hashable, Fault] = {}
    for fault in _faults(outcomes, advisor):
        distinct.setdefault((fault.code, fault.severity, fault.subject.id), fault)
    lines_of = functools.cache(_lines)
    gravest_first = sorted(distinct.values(), key=lambda f: list(Severity).index(f.severity))
    found = (_finding(fault, lines_of) for fault in gravest_first)
    return [replace(each, ignored=any(i.accepts(each) for i in ignores)) for each in found]


def _faults(outcomes: Outcomes, advisor: Advisor) -> Iterator[Fault]:
    yield from denied.find(outcomes, advisor)
    yield from stale.find(outcomes)
    yield from rejected.find(outcomes, advisor)
    yield from unknown_field.find(outcomes)
    yield from needs_cluster.find(outcomes)
    yield from operator_not_run.find(outcomes)
    yield from priority_outlier.find(outcomes)
    yield from not_propagated.find(outcomes, advisor.given_values)
    yield from dangling.find(outcomes)


def _finding(fault: Fault, lines_of: Callable[[Path], list[str]]) -> Finding:
    subject, origin = fault.subject, fault.subject.origin
    return Finding(
        code=fault.code,
        severity=fault.severity,
        kind=subject.kind,
        namespace=subject.namespace,
        name=subject.name,
        message=fault.message,
        fix=fault.fix,
        source=origin.label,
        file=origin.file,
        line=_line(lines_of(origin.file), origin.line, fault.near) if origin.file else None,
        incomplete=fault.code in _MEAN_UNTESTED,
        evidence=fault.evidence,
    )


def _lines(file: Path) -> list[str]:
    try:
        return read_text(file).split("\n")
    except UsageError:
        return []


def _line(lines: list[str], start: int, fields: Sequence[str]) -> int:
    """The first line that writes one of these fields, within the document that begins there."""
    for name in fields:
        written = re.compile(rf"(^|[\s{{,])\"?{re.escape(name)}\"?\s*:")
        for number in range(start, len(lines) + 1):
            if number > start and lines[number - 1].startswith("---"):
                break
            if written.search(lines[number - 1]):
                return number
    return start
