"""`--sarif`: SARIF 2.1.0, with each property that GitHub's code scanning requires."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from kindpull._config.codes import Code
from kindpull._report import digest
from kindpull._report.cleaning import one_line
from kindpull._report.json_report import as_json
from kindpull._report.model import Finding, Report, Verdict
from kindpull._report.sarif_locations import ROOT, Locations, changes_of
from kindpull._report.sarif_rules import RULES, Rule

MOST_RESULTS = 25_000
"""GitHub refuses a file with more."""
_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_ACCEPTING = "To accept it, list it in a baseline or pass --ignore {}:KIND/NAME."


def render_sarif(report: Report) -> str:
    entries = [(each, each.finding) for each in digest.entries(report) if each.finding]
    fingerprints = _fingerprints([finding for _, finding in entries])
    locations = Locations(report.root)
    results = [
        {
            "ruleId": finding.code,
            "ruleIndex": list(RULES).index(Code(finding.code)),
            "level": finding.severity,
            "message": _message(_words(entry, finding)),
            "locations": [locations.of(finding)],
            "partialFingerprints": {"primaryLocationLineHash": next(fingerprints)},
            "suppressions": [_suppression(finding)] if finding.ignored else [],
            **({"fixes": [_fix(finding)]} if finding.edits else {}),
        }
        for entry, finding in entries[:MOST_RESULTS]
    ]
    driver = {
        "name": "kindpull",
        "version": report.provenance.kindpull_version,
        "rules": [_rule(code, each) for code, each in RULES.items()],
    }
    invocation = {
        "executionSuccessful": report.verdict is not Verdict.ERROR,
        "toolExecutionNotifications": [
            {"level": level, "message": _message(text)} for level, text in _troubles(report)
        ],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "originalUriBaseIds": {ROOT: {"description": _message("The repository's root.")}},
        "columnKind": "utf16CodeUnits",
        "results": results,
        "properties": {"verdict": report.verdict, "basis": report.basis},
    }
    return as_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(code: Code, rule: Rule) -> dict[str, Any]:
    return {
        "id": code,
        "name": code.title().replace("-", ""),
        "shortDescription": _message(rule.title),
        "fullDescription": _message(rule.meaning),
        "help": _message(f"{rule.meaning}\n\n{rule.remedy} {_ACCEPTING.format(code)}"),
        "defaultConfiguration": {"level": rule.usual},
    }


def _words(entry: digest.Entry, finding: Finding) -> str:
    """The location may be that of what deploys the object, so the message names its source."""
    details = (f"from {each}" if each == finding.source else each for each in entry.details[:-1])
    subject = " ".join((entry.title, *details))
    fix = finding.fix and f"\nFix: {finding.fix}"
    return f"{one_line(subject)}: {finding.message.rstrip()}{fix}"


def _message(text: str) -> dict[str, str]:
    """SARIF takes `{0}` for a placeholder, and `[text](address)` for a link."""
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _fingerprints(findings: Sequence[Finding]) -> Iterator[str]:
    """Each rests on the names that a baseline holds, and on no line or wording."""
    seen = Counter[str]()
    for each in findings:
        subject = each.stable_id or digest.object_name(each)
        names = [each.release, each.variant, each.namespace, subject, each.code, each.severity]
        seen[own := hashlib.sha256(json.dumps(names).encode()).hexdigest()[:16]] += 1
        yield f"{own}:{seen[own]}"


def _suppression(finding: Finding) -> dict[str, str]:
    how = "Accepted by --ignore." if finding.reason is None else "Accepted by the baseline."
    return {"kind": "external", "status": "accepted", "justification": finding.reason or how}


def _fix(finding: Finding) -> dict[str, Any]:
    proof = "On a copy with this change the finding is gone, and no new one has come."
    return {"description": _message(proof), "artifactChanges": list(changes_of(finding.edits))}


def _troubles(report: Report) -> Iterator[tuple[str, str]]:
    if report.error:
        yield "error", f"kindpull check did not finish: {report.error}"
    for each in (each for each in report.releases if each.error):
        yield "error", f"The release {each.name} could not be checked: {each.error}"
    if report.verdict is Verdict.INCOMPLETE:
        yield "warning", f"The check is incomplete: {digest.tally(report)}."
    if (left := len(report.findings) - MOST_RESULTS) > 0:
        yield "warning", f"Left out, for GitHub's limit: {digest.many(left, 'finding')}."
