"""not-propagated: an operator's pod lacks a setting that was made for the release.

A chart's own defaults do not count. They mostly suit the operator's pod and no other.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.outcomes import Outcomes
from kindpull._analysis.wording import listing
from kindpull._charts import hooks
from kindpull._config.codes import Code
from kindpull._objects.pods import container_specs, containers, is_workload, pod_spec
from kindpull._objects.trees import Tree, mapping, mappings, walk
from kindpull._report.model import Severity

_THE_OPERATORS_OWN = re.compile(r"operator|controller|manager|webhook", re.IGNORECASE)


def _has_policy(spec: Tree, wanted: Any) -> bool:
    return all(each.pull_policy == wanted for each in containers(spec))


def _has_tolerations(spec: Tree, wanted: Any) -> bool:
    def covers(own: Tree, other: Tree) -> bool:
        return own.get("effect") in (None, other.get("effect")) and (
            own.get("key") in (None, other.get("key"))
            if own.get("operator") == "Exists"
            else (own.get("key"), own.get("value"))
            == (other.get("key"), other.get("value") or None)
        )

    own = mappings(spec, "tolerations")
    return all(any(covers(each, other) for each in own) for other in mappings(wanted))


def _has_context(spec: Tree, wanted: Any) -> bool:
    """A field with another value was chosen for this pod. Only an absent one was forgotten."""
    fields = mapping(wanted).keys() - {"enabled"}
    return all(
        fields <= {*mapping(spec, "securityContext"), *mapping(each, "securityContext")}
        for each in container_specs(spec)
    )


@dataclass(frozen=True)
class _Setting:
    title: str
    key: re.Pattern[str]
    is_on: Callable[[Tree, Any], bool]


_SETTINGS = (
    _Setting("pull policy", re.compile(r"(imageP|p)ullPolicy"), _has_policy),
    _Setting("tolerations", re.compile(r"tolerations"), _has_tolerations),
    _Setting("security context", re.compile(r"(podS|containerS|s)ecurityContext"), _has_context),
)


def find(outcomes: Outcomes, values: Tree | None) -> Iterator[Fault]:
    """`values` are the user's, or None if the input has no chart."""
    made = (each for each in outcomes.templates.values() if each.owner.origin.by_operator)
    operands = [each for each in made if not each.path]
    if not operands:
        return
    wanted = {
        setting: _common_to_all(setting, outcomes) if values is None else _in(values, setting)
        for setting in _SETTINGS
    }
    for operand in operands:
        # Values may hold one such setting for each component. Any of them may be this pod's.
        lacking = [
            setting.title
            for setting, choices in wanted.items()
            if choices and not any(setting.is_on(operand.spec, choice) for choice in choices)
        ]
        if lacking:
            yield Fault(
                Code.NOT_PROPAGATED,
                Severity.WARNING,
                operand.owner,
                f"It lacks the {listing(lacking)} set for the release.",
                "Have the operator pass on to the pods that it creates what the release was given.",
            )


def _in(values: Tree, setting: _Setting) -> list[Any]:
    return [
        value
        for path, value in walk(values)
        if path and value and setting.key.fullmatch(str(path[-1]))
        if not any(_THE_OPERATORS_OWN.search(str(step)) for step in path)
    ]


def _common_to_all(setting: _Setting, outcomes: Outcomes) -> list[Any]:
    specs = [pod_spec(r) for r in outcomes.resources if is_workload(r) and not hooks.events(r)]
    written = [
        value
        for holder in (*specs[:1], *container_specs(specs[0] if specs else {}))
        for key, value in holder.items()
        if value and setting.key.fullmatch(key)
    ]
    return [value for value in written if all(setting.is_on(spec, value) for spec in specs)]
