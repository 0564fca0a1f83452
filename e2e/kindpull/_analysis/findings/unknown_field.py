"""unknown-field: the API server drops a field that its schema lacks."""

import re
from collections.abc import Hashable, Iterator

from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.outcomes import Outcomes, UnknownField
from kindpull._analysis.wording import listing
from kindpull._charts.candidates import concerns_pull_secrets
from kindpull._config.codes import Code
from kindpull._objects.definitions import ServedKind, custom_kinds
from kindpull._objects.pods import TEMPLATE_PATHS, is_workload
from kindpull._objects.resources import Resource, is_built_in
from kindpull._objects.trees import format_key, walk
from kindpull._report.model import Severity


def find(outcomes: Outcomes) -> Iterator[Fault]:
    grouped: dict[tuple[Hashable, bool], tuple[Resource, list[str]]] = {}
    for each in outcomes.of_type(UnknownField):
        key = each.resource.id, _is_about_pull_secrets(each.resource, each.path)
        grouped.setdefault(key, (each.resource, []))[1].append(each.path)
    kinds = custom_kinds(outcomes.resources) if grouped else {}
    for (_, about_secrets), (resource, fields) in grouped.items():
        custom = kinds.get((resource.api_version, resource.kind))
        yield Fault(
            Code.UNKNOWN_FIELD,
            Severity.ERROR if about_secrets else Severity.WARNING,
            resource,
            f"The schema of {resource.kind} has no {listing(sorted(fields))}.\nThe API server "
            "drops such a field, or refuses the whole object under strict validation.",
            _fix(resource, custom, fields) if about_secrets else "Correct its name or its place.",
            near=[re.sub(r".*\.", "", min(fields))],
        )


def _is_about_pull_secrets(resource: Resource, field: str) -> bool:
    """The API server names only the topmost field that it drops, and they may lie beneath it."""
    return concerns_pull_secrets((field,)) or any(
        value
        and concerns_pull_secrets(path[-1:])
        and format_key(path).startswith((f"{field}.", f"{field}["))
        for path, value in walk(resource.body)
    )


def _fix(resource: Resource, custom: ServedKind | None, fields: list[str]) -> str:
    if is_built_in(resource.group) and all("imagePullSecrets[" in each for each in fields):
        return "Write each entry of imagePullSecrets as {name: ...}."
    if is_workload(resource):
        place = format_key((*TEMPLATE_PATHS[resource.kind], "spec", "imagePullSecrets"))
        return f"Write it as {place}, beside `containers` and not within it."
    if is_built_in(resource.group):
        return "Write imagePullSecrets in a pod spec, or at the top level of a ServiceAccount."
    defined = [
        ".".join(str(step) for step in path if step != "properties")
        for path, _ in walk(custom.schema if custom else {})
        if path[-2:-1] == ("properties",) and concerns_pull_secrets(path[-1:])
    ]
    if defined:
        return f"Use a field that the CRD defines, such as {listing(defined[:3], 'or')}."
    return "Add the field to the CRD's schema."
