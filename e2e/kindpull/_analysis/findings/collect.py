"""All the findings of a check: each once, placed at its line, and marked if it is accepted."""

import functools
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from kindpull._analysis.accounting import Accounting
from kindpull._analysis.baseline import Baseline, reason_for
from kindpull._analysis.findings import (
    dangling,
    denied,
    image_not_checked,
    image_not_found,
    needs_cluster,
    not_propagated,
    not_rotated,
    priority_outlier,
    rejected,
    stale,
    unknown_field,
    unreached,
)
from kindpull._analysis.findings.advice import Advisor
from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.findings.places import places_of
from kindpull._analysis.identities import Identities
from kindpull._config.codes import Code, Ignore
from kindpull._host.errors import UsageError
from kindpull._host.text import read_text
from kindpull._objects.images import parsed
from kindpull._objects.pods import PodTemplate
from kindpull._report.model import Finding, Severity
from kindpull._sources.release import Release

_MEAN_UNTESTED = (
    Code.OPERATOR_NOT_RUN,
    Code.IMAGE_NOT_CHECKED,
    Code.NEEDS_CLUSTER,
    Code.NOT_ROTATED,
)


@dataclass(frozen=True)
class Acceptance:
    release: str
    ignores: Sequence[Ignore]
    baseline: Baseline
    takes_new_ones: bool = False
    """The baseline is being written."""
    variant: str = ""
    deployed: Release | None = None
    """The release itself, in a check."""

    def of(self, variant: str) -> Self:
        return replace(self, variant=variant)

    def reason_for(self, finding: Finding) -> str | None:
        is_taken = self.takes_new_ones and finding.severity is not Severity.NOTE
        return reason_for(finding, self.baseline, takes_new_ones=is_taken)


@dataclass(frozen=True)
class Collected:
    findings: list[Finding]
    accepted: set[Hashable]
    """The templates that may go untested."""
    used_ignores: set[Ignore]


def collect_findings(
    faults: Iterable[Fault], identities: Identities, acceptance: Acceptance
) -> Collected:
    # An object can meet the same fault at several points of the release's life.
    distinct: dict[Hashable, Fault] = {}
    for fault in faults:
        distinct.setdefault((fault.code, fault.severity, fault.subject.id), fault)
    lines_of, collected = functools.cache(_lines), Collected([], set(), set())
    for fault in sorted(distinct.values(), key=lambda f: list(Severity).index(f.severity)):
        names = [(fault.code, fault.owner), *filter(None, [fault.alias])]
        matched = {each for each in acceptance.ignores for name in names if each.accepts(*name)}
        finding = replace(
            _finding(fault, lines_of),
            qualifier=identities.qualifier(fault.subject),
            stable_id=identities.stable_id(fault.subject),
            release=acceptance.release,
            variant=acceptance.variant,
        )
        if (release := acceptance.deployed) and release.options.settings.sarif:
            places = places_of(fault.owner.origin, finding.line or 1, release)
            finding = replace(finding, places=tuple(places))
        reason = None if matched else acceptance.reason_for(finding)
        is_accepted = bool(matched) or reason is not None
        collected.findings.append(replace(finding, ignored=is_accepted, reason=reason))
        collected.accepted.update(fault.covers if is_accepted else ())
        collected.used_ignores.update(matched)
    return collected


def all_faults(accounting: Accounting, advisor: Advisor) -> Iterator[Fault]:
    outcomes = accounting.outcomes
    yield from denied.find(outcomes, advisor)
    yield from image_not_found.find(outcomes)
    yield from unreached.find(outcomes, advisor)
    yield from stale.find(outcomes)
    yield from not_rotated.find(outcomes, advisor.privacy)
    yield from rejected.find(outcomes, advisor)
    yield from unknown_field.find(outcomes)
    yield from needs_cluster.find(outcomes)
    yield from image_not_checked.find(accounting)
    yield from priority_outlier.find(outcomes)
    yield from not_propagated.find(outcomes, advisor.given_values)
    yield from dangling.find(outcomes, advisor.secrets)


def _finding(fault: Fault, lines_of: Callable[[Path], list[str]]) -> Finding:
    owner, origin = fault.owner, fault.owner.origin
    path = fault.subject.path if isinstance(fault.subject, PodTemplate) else ""
    own_keys = [key for key in re.findall(r"[A-Za-z]+", path) if key not in ("spec", "template")]
    near = [*own_keys[-1:], *fault.near]
    is_untested = fault.untested or fault.code in _MEAN_UNTESTED
    return Finding(
        code=fault.code,
        severity=fault.severity,
        kind=owner.kind,
        namespace=fault.subject.namespace,
        name=owner.name,
        message=fault.message,
        fix=fault.fix,
        source=origin.label,
        file=origin.file,
        line=_line(lines_of(origin.file), origin.line, near) if origin.file else None,
        incomplete=is_untested and fault.severity is not Severity.NOTE,
        evidence=fault.evidence,
        path=path,
        quotes=fault.quotes,
        cause=fault.cause or fault.message,
        shared_fix=fault.shared_fix or fault.fix,
        particulars=fault.particulars,
        chart=str(origin.chart or ""),
        images=tuple(each.repository for each in map(parsed, fault.images) if each),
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
