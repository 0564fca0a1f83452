"""A chart as a source of releases."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from kindpull._charts import templates
from kindpull._charts.completing import complete_chart
from kindpull._charts.render import Renderer, RenderError
from kindpull._charts.values import Values
from kindpull._config.options import Options
from kindpull._objects.files import chart_at
from kindpull._objects.inventory import Inventory
from kindpull._objects.resources import Resource
from kindpull._sources.pull_secret_files import is_pull_secret
from kindpull._sources.release import Contents
from kindpull._sources.source import Source


def _read(path: Path, options: Options) -> Contents:
    has_several = len(set(filter(None, map(chart_at, options.paths)))) > 1
    names = options.release, options.namespace
    chart, prefix = complete_chart(path, options), f"{path}/" * has_several
    return Contents(charts=[Renderer(chart, *names, options.settings, prefix=prefix)])


def drafts(
    charts: Sequence[Renderer], values: Values, options: Options
) -> Iterator[tuple[Path, list[Resource]]]:
    """Render each chart with no cluster. Pass over one that may render once there is a cluster."""
    for each in charts:
        try:
            yield each.chart.path, each.render(values)
        except RenderError as error:
            if error.absent:
                raise error.absent from None
            failure = each.chart, error.helm_says
            # A prediction has been given the capabilities already.
            may_be_cured = not options.predict and templates.may_fail_for_capabilities(*failure)
            if not (may_be_cured or templates.may_fail_for_lookup(*failure)):
                raise


def bare_charts(options: Options, contents: Contents) -> frozenset[Path]:
    """Return the charts that are given with no values, and have no pull secret as they stand."""

    def has_a_secret(rendered: Sequence[Resource]) -> bool:
        return any(Inventory(rendered).listed_secrets) or any(map(is_pull_secret, rendered))

    if options.values_files or options.assignments or options.as_is:
        return frozenset()
    charts = filter(None, map(chart_at, options.paths))
    return frozenset(each for each in charts if not has_a_secret(contents.drafts.get(each, ())))


SOURCE = Source(finds=chart_at, reads=_read)
