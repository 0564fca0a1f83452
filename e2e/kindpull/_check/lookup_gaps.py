"""What is left unknown because a chart's `lookup` found nothing."""

from kindpull._analysis.outcomes import NeedsCluster
from kindpull._charts import templates
from kindpull._charts.configured import ConfiguredChart
from kindpull._charts.offline import OfflineCluster
from kindpull._charts.render import RenderError
from kindpull._charts.template_edits import Lookups
from kindpull._objects.inventory import pull_settings
from kindpull._objects.resources import Resource


def as_gap(chart: ConfiguredChart, error: RenderError, *, on_upgrade: bool) -> NeedsCluster:
    """Raise the error, unless the user's own cluster might have what the chart missed."""
    is_predicted = isinstance(chart.renderer.target, OfflineCluster)
    if (on_upgrade or is_predicted) and templates.may_fail_for_lookup(chart.chart, error.helm_says):
        return NeedsCluster(chart.chart, error.helm_says, on_upgrade)
    raise error


def if_lookups_found_more(chart: ConfiguredChart, own: list[list[Resource]]) -> list[NeedsCluster]:
    behind = [set(templates.workloads_behind_lookups(chart.chart, each)) for each in own]
    missed = [
        name
        for name in sorted(set.intersection(*behind))
        if _rendered_with(chart, Lookups(must_find_in=chart.chart.templates[name])) is None
    ]
    known = {settings for each in own for settings in pull_settings(each).values()}
    # This fails if it wants real content, as most do that look up a password.
    other = pull_settings(_rendered_with(chart, Lookups(find_anything=True)) or ())
    changed = [each.name for each, settings in other.items() if settings not in known]
    unknown = changed or [f"a workload of {name}" for name in missed]
    return [NeedsCluster(chart.chart, workloads=unknown)] if unknown else []


def _rendered_with(chart: ConfiguredChart, lookups: Lookups) -> list[Resource] | None:
    try:
        return chart.render(lookups=lookups)
    except RenderError:
        return None
