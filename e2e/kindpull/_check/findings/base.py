"""What every finding has: an object, and the line of its file to look at."""

import re
from collections.abc import Iterable

from kindpull._check.options import Code
from kindpull._check.resources import Origin, Resource
from kindpull._check.trial.record import Moment
from kindpull._host.errors import UsageError
from kindpull._host.text import read_text
from kindpull._report.model import Evidence, Finding, Severity


def finding(
    code: Code,
    severity: Severity,
    resource: Resource,
    message: str,
    fix: str,
    *,
    near: Iterable[str] = (),
    evidence: Evidence | None = None,
) -> Finding:
    """`near` gives the fields to point at, the best first."""
    origin = resource.origin
    return Finding(
        code=code,
        severity=severity,
        kind=resource.kind,
        namespace=resource.namespace,
        name=resource.name,
        message=message,
        fix=fix,
        source=origin.label,
        file=origin.file,
        line=_line(origin, near),
        incomplete=code is Code.OPERATOR_NOT_RUN,
        evidence=evidence,
    )


def _line(origin: Origin, fields: Iterable[str]) -> int | None:
    if origin.file is None:
        return None
    try:
        lines = read_text(origin.file).split("\n")[origin.line - 1 :]
    except UsageError:
        return origin.line
    end = next((n for n, line in enumerate(lines) if n and line.startswith("---")), len(lines))
    for field in fields:
        written = re.compile(rf"(^|[\s{{,])\"?{re.escape(field)}\"?\s*:")
        for number, line in enumerate(lines[:end], origin.line):
            if written.search(line):
                return number
    return origin.line


def when(moment: Moment) -> str:
    return f" when the {moment.hook} hook runs" if moment.hook else ""


def listing(words: Iterable[str], joiner: str = "and") -> str:
    *others, last = list(dict.fromkeys(words))
    return f"{', '.join(others)} {joiner} {last}" if others else last
