"""unknown-field: the API server dropped a field that its schema lacks."""

import re
from collections.abc import Iterator

from kindpull._check.findings.base import finding, listing
from kindpull._check.helm.assignments import format_key
from kindpull._check.helm.candidates import concerns_pull_secrets
from kindpull._check.options import Code
from kindpull._check.resources import Ref, Resource, is_built_in
from kindpull._check.trees import mappings, text, walk
from kindpull._check.trial.record import Record
from kindpull._check.workloads import TEMPLATE_PATHS, is_workload
from kindpull._report.model import Finding, Severity


def find(record: Record, definitions: list[Resource]) -> Iterator[Finding]:
    grouped: dict[tuple[Ref, bool], tuple[Resource, list[str]]] = {}
    for resource, field in record.unknown_fields:
        key = resource.ref, _is_about_pull_secrets(resource, field)
        grouped.setdefault(key, (resource, []))[1].append(field)
    for (_, about_secrets), (resource, fields) in grouped.items():
        yield finding(
            Code.UNKNOWN_FIELD,
            Severity.ERROR if about_secrets else Severity.WARNING,
            resource,
            f"The schema of {resource.kind} has no {listing(fields)}.\nThe API server drops "
            "such a field, or refuses the whole object under strict validation.",
            _fix(resource, definitions) if about_secrets else "Correct its name or its place.",
            near=[re.sub(r".*\.", "", fields[0])],
        )


def _is_about_pull_secrets(resource: Resource, field: str) -> bool:
    """The API server names only the topmost field that it drops, and they may lie beneath it."""
    return concerns_pull_secrets((field,)) or any(
        value and concerns_pull_secrets(path[-1:]) and format_key(path).startswith(f"{field}.")
        for path, value in walk(resource.body)
    )


def _fix(resource: Resource, definitions: list[Resource]) -> str:
    if is_workload(resource):
        place = format_key((*TEMPLATE_PATHS[resource.kind], "spec", "imagePullSecrets"))
        return f"Write it as {place}, beside `containers` and not within it."
    if is_built_in(resource.group):
        return "Write imagePullSecrets in a pod spec, or at the top level of a ServiceAccount."
    defined = [
        ".".join(str(step) for step in path[2:] if step != "properties")
        for each in definitions
        if each.is_a("CustomResourceDefinition")
        and text(each.body, "spec", "names", "kind") == resource.kind
        for version in mappings(each.body, "spec", "versions")
        for path, _ in walk(version)
        if path[-2:-1] == ("properties",) and concerns_pull_secrets(path[-1:])
    ]
    if defined:
        return f"Use a field that the CRD defines, such as {listing(defined[:3], 'or')}."
    return "Add the field to the CRD's schema."
