"""A release: the input with its values settled. It never changes; a rotation makes another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from kindpull._analysis.inventory import pull_settings
from kindpull._analysis.outcomes import NeedsCluster
from kindpull._charts import hooks, templates
from kindpull._charts.configured import ConfiguredChart
from kindpull._charts.offline import OfflineCluster
from kindpull._charts.render import RenderError, is_from_crds_folder
from kindpull._check.sources import require_a_workload
from kindpull._objects.pods import is_workload
from kindpull._objects.pull_secrets import SecretName
from kindpull._objects.renaming import renamed_in
from kindpull._objects.resources import Resource
from kindpull._objects.trees import with_value


@dataclass(frozen=True)
class Revision:
    """What one install or upgrade writes."""

    resources: Sequence[Resource]
    """The charts' templates and the manifests, hooks among them."""
    applied: Sequence[Resource]
    gaps: Sequence[NeedsCluster] = ()

    @property
    def everything(self) -> list[Resource]:
        return [*self.resources, *self.applied]


@dataclass(frozen=True)
class Release:
    charts: Sequence[ConfiguredChart]
    manifests: Sequence[Resource]
    applied: Sequence[Resource]
    secrets: Sequence[SecretName]
    """Those that users create by hand."""

    @property
    def differs_on_upgrade(self) -> bool:
        return any(templates.differs_on_upgrade(each.chart) for each in self.charts)

    @property
    def new_names(self) -> dict[str, str]:
        """What a rotation renames each secret to."""
        return {secret.name: f"{secret.name}-rotated" for secret in self.secrets}

    def install(self) -> Revision:
        rendered: list[Resource] = []
        gaps: list[NeedsCluster] = []
        for chart in self.charts:
            try:
                own = _without_definitions(chart.render())
            except RenderError as error:
                gaps.append(_as_gap(chart, error, on_upgrade=False))
            else:
                rendered += own
                gaps += _if_lookups_found_more(chart, own)
        if not gaps:
            everything = [*rendered, *self.manifests, *self.applied]
            require_a_workload(everything, has_charts=bool(self.charts))
        return Revision([*rendered, *self.manifests], self.applied, gaps)

    def upgrade(self, installed: Revision) -> Revision:
        rendered: list[Resource] = []
        gaps: list[NeedsCluster] = []
        for chart in self.charts:
            earlier = [r for r in installed.resources if r.origin.chart == chart.chart.path]
            try:
                rendered += _keeping_names(
                    _without_definitions(chart.render(upgrade=True)), earlier
                )
            except RenderError as error:
                gaps.append(_as_gap(chart, error, on_upgrade=True))
                rendered += _installed_again(chart, earlier)
        return Revision([*rendered, *self.manifests], self.applied, gaps)

    def rotated(self) -> Self:
        """With each secret renamed. Manifests are edited as their owner would edit them."""
        names = self.new_names
        return replace(
            self,
            charts=[chart.renamed(names) for chart in self.charts],
            manifests=[renamed_in(each, names) for each in self.manifests],
            applied=[renamed_in(each, names) for each in self.applied],
            secrets=[SecretName(each.namespace, names[each.name]) for each in self.secrets],
        )


def _without_definitions(rendered: Iterable[Resource]) -> list[Resource]:
    return [each for each in rendered if not is_from_crds_folder(each)]


def _as_gap(chart: ConfiguredChart, error: RenderError, *, on_upgrade: bool) -> NeedsCluster:
    """Raises the error, unless the user's own cluster might have what the chart missed."""
    is_predicted = isinstance(chart.renderer.target, OfflineCluster)
    if (on_upgrade or is_predicted) and templates.may_fail_for_lookup(chart.chart, error.helm_says):
        return NeedsCluster(chart.chart, error.helm_says, on_upgrade)
    raise error


def _installed_again(chart: ConfiguredChart, earlier: list[Resource]) -> list[Resource]:
    """The nearest thing to an upgrade that does not render. It has a rotation's new names."""
    try:
        return _keeping_names(_without_definitions(chart.render()), earlier)
    except RenderError:
        return earlier


def _if_lookups_found_more(chart: ConfiguredChart, own: list[Resource]) -> list[NeedsCluster]:
    """A prediction knows of few objects. Most charts look up only passwords, and that is no gap."""
    target = chart.renderer.target
    if not (isinstance(target, OfflineCluster) and templates.uses_lookup(chart.chart)):
        return []
    generous = replace(chart.renderer, target=replace(target, finds_anything=True))
    try:
        other = generous.render(chart.values)
    except RenderError:  # it wants real content, as most do that look up a password
        return []
    known = set(pull_settings(own).values())
    changed = [each for each, settings in pull_settings(other).items() if settings not in known]
    return [NeedsCluster(chart.chart, templates=changed)] if changed else []


def _keeping_names(rendered: list[Resource], earlier: list[Resource]) -> list[Resource]:
    """A workload with a random name keeps the one that it had, so that it is reported once."""
    now, before = ({each.ref for each in revision} for revision in (rendered, earlier))
    names = {
        (each.kind, each.origin, hooks.events(each)): each.name
        for each in earlier
        if is_workload(each) and each.ref not in now
    }
    return [
        replace(each, body=with_value(each.body, ("metadata", "name"), name))
        if each.ref not in before
        and (name := names.get((each.kind, each.origin, hooks.events(each))))
        else each
        for each in rendered
    ]
