"""What the text of a chart's templates tells, beyond what they render."""

import re
from collections.abc import Iterable

from kindpull._check.helm.chart import Chart
from kindpull._check.resources import Resource
from kindpull._check.workloads import TEMPLATE_PATHS

_ASKS_THE_CLUSTER = re.compile(r"\.Capabilities\b|\blookup\s")
_DEFINITION = re.compile(r'\{\{-?\s*define\s+"([^"]+)"(.*?)(?=\{\{-?\s*define\s|\Z)', re.DOTALL)
_WORKLOAD = re.compile(rf"^kind: *[\"']?({'|'.join(TEMPLATE_PATHS)})\b", re.MULTILINE)


def may_render_on_a_cluster(chart: Chart, helm_says: str) -> bool:
    """Whether a failure with no cluster may come from the lack of one."""
    if "kubeVersion" in helm_says:
        return True
    if "parse error at" in helm_says:
        return False
    templates = chart.templates
    helpers = dict(pair for each in templates.values() for pair in _DEFINITION.findall(each))
    involved = [content for name, content in templates.items() if name in helm_says]
    for content in involved:  # it grows by the helpers that each one calls
        involved += [helpers.pop(name) for name in list(helpers) if f'"{name}"' in content]
    return any(_ASKS_THE_CLUSTER.search(content) for content in involved)


def asks_the_cluster(chart: Chart) -> bool:
    return any(_ASKS_THE_CLUSTER.search(content) for content in chart.templates.values())


def differs_on_upgrade(chart: Chart) -> bool:
    return any(re.search(r"\.Is(Upgrade|Install)\b", each) for each in chart.templates.values())


def unrendered_workloads(chart: Chart, rendered: Iterable[Resource]) -> list[str]:
    """The templates of workloads that these values leave switched off."""
    used = {each.origin.template for each in rendered if each.origin.chart == chart.path}
    return [
        name
        for name, content in chart.templates.items()
        if name not in used
        and not name.rpartition("/")[2].startswith("_")
        and _WORKLOAD.search(content)
    ]
