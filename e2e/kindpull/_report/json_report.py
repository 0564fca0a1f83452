"""`--json`. Fields are listed one by one: the model may change, and schema 1 may only grow."""

import json
from typing import Any

from kindpull._report.model import Finding, MatrixCell, Report, ScenarioResult, WorkloadResult


def render_json(report: Report) -> str:
    document = {
        "schema": 1,
        "command": report.command,
        "verdict": report.verdict,
        "basis": report.basis,
        "question": report.question,
        "coverage": report.coverage,
        "answer": report.answer,
        "made_by_hand": report.made_by_hand,
        "error": report.error,
        "seconds": round(report.seconds, 3),
        "watched_seconds": round(report.watched_seconds, 3),
        "reproduce": report.reproduce,
        "cluster": _fields(
            report.cluster, "name", "kubelet_version", "api_server_version", "runtime", "policy"
        ),
        "provenance": _fields(
            report.provenance, "started", "commit", "dirty", "kindpull_version", "architecture"
        ),
        "charts": [_fields(each, "name", "version") for each in report.charts],
        "notes": report.notes,
        "releases": [
            _fields(each, "name", "namespace", "verdict", "error", "reproduce")
            for each in report.releases
        ],
        "scenarios": [_scenario(scenario) for scenario in report.scenarios],
        "workloads": [_workload(workload) for workload in report.workloads],
        "findings": [_finding(finding) for finding in report.findings],
        "images": [
            _fields(image, "image", "status", "places", "registry") for image in report.images
        ],
    }
    return as_json(document)


def as_json(document: object) -> str:
    # GitHub's runner obeys `##[command]` anywhere in a printed line. This spelling parses the same.
    return json.dumps(document, indent=2).replace("##[", r"#\u0023[") + "\n"


def _fields(item: object, *names: str) -> dict[str, Any]:
    return {name: getattr(item, name) for name in names}


def _scenario(scenario: ScenarioResult) -> dict[str, Any]:
    return {
        **_fields(scenario, "id", "group", "outcome"),
        "seconds": round(scenario.seconds, 3),
        **_fields(scenario, "shows", "message", "reproduce"),
        "cell": _cell(scenario.cell) if scenario.cell else None,
    }


def _cell(cell: MatrixCell) -> dict[str, Any]:
    return _fields(cell, "policy", "origin", "credentials", "pull_policy", "expected", "observed")


def _workload(workload: WorkloadResult) -> dict[str, Any]:
    return {
        **_fields(workload, "kind", "namespace", "name", "source", "status", "masked_by_cache"),
        "containers": [_fields(each, "name", "image", "status") for each in workload.containers],
        **_fields(workload, "remarks", "path", "release", "variant"),
    }


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        **_fields(finding, "code", "severity", "kind", "namespace", "name", "message", "fix"),
        **_fields(finding, "source", "ignored", "incomplete", "path", "release", "variant"),
        "reason": finding.reason or "",
        "edits": [
            {"file": each.name, **_fields(each, "line", "removed", "added")}
            for each in finding.edits
        ],
    }
