"""What the text of a chart's templates tells, beyond what they render."""

import re
from collections.abc import Sequence

from kindpull._charts.chart import Chart
from kindpull._charts.template_edits import calls_lookup
from kindpull._charts.values import Values
from kindpull._objects.pods import TEMPLATE_PATHS, is_workload
from kindpull._objects.resources import Resource

_CAPABILITIES = re.compile(r"\.Capabilities\b")
_DEFINITION = re.compile(r'\{\{-?\s*define\s+"([^"]+)"(.*?)(?=\{\{-?\s*define\s|\Z)', re.DOTALL)
_WORKLOAD = re.compile(rf"^kind: *[\"']?({'|'.join(TEMPLATE_PATHS)})\b", re.MULTILINE)


def uses_lookup(chart: Chart) -> bool:
    return any(calls_lookup(content) for content in chart.templates.values())


def asks_the_cluster(chart: Chart) -> bool:
    return uses_lookup(chart) or any(map(_CAPABILITIES.search, chart.templates.values()))


def may_fail_for_lookup(chart: Chart, helm_says: str) -> bool:
    """Whether a failure to render may come from an object that the chart looked for in vain."""
    return any(map(calls_lookup, _involved(chart, helm_says)))


def may_fail_for_capabilities(chart: Chart, helm_says: str) -> bool:
    involved = _involved(chart, helm_says)
    return "kubeVersion" in helm_says or any(map(_CAPABILITIES.search, involved))


def differs_on_upgrade(chart: Chart, values: Values) -> bool:
    """An upgrade also finds the kinds that the install's templates have defined."""
    templates = chart.templates.values()
    defines = any("CustomResourceDefinition" in each for each in templates)
    return (
        may_read(chart, values, "IsUpgrade|IsInstall|Revision")
        or uses_lookup(chart)
        or (defines and any("APIVersions" in each for each in templates))
    )


def may_read(chart: Chart, values: Values, fields: str) -> bool:
    """Whether it may use one of these fields of `.Release`. Values and files can be templates."""
    texts = [*chart.templates.values(), str(chart.defaults), str(values.tree)]
    return any(re.search(rf'[."](?:{fields})\b|tpl\b[^\n]*\.Files\.', each) for each in texts)


def workloads_behind_lookups(chart: Chart, rendered: Sequence[Resource]) -> list[str]:
    """The templates that write a workload after a `lookup`, and did not render it."""
    return [
        name
        for name, content in chart.templates.items()
        if calls_lookup(content)
        and len(written := list(_WORKLOAD.finditer(content)))
        > sum(is_workload(each) and each.origin.template == name for each in rendered)
        and calls_lookup(content[: written[-1].start()])
    ]


def _involved(chart: Chart, helm_says: str) -> list[str]:
    """The templates that Helm's message names, and the helpers that they call."""
    if "parse error at" in helm_says:
        return []
    templates = chart.templates
    helpers = dict(pair for each in templates.values() for pair in _DEFINITION.findall(each))
    involved = [content for name, content in templates.items() if name in helm_says]
    for content in involved:  # it grows by the helpers that each one calls
        involved += [helpers.pop(name) for name in list(helpers) if f'"{name}"' in content]
    return involved
