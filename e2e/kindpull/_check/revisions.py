"""Renders each revision of a release whose values are settled: installs and upgrades."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from kindpull._analysis.outcomes import NeedsCluster
from kindpull._charts import hooks, templates
from kindpull._charts.configured import ConfiguredChart
from kindpull._charts.offline import OfflineCluster
from kindpull._charts.render import RenderError, is_from_crds_folder
from kindpull._charts.template_edits import Lookups
from kindpull._check.lookup_gaps import as_gap, if_lookups_found_more
from kindpull._check.policies.admission import Admission
from kindpull._check.revision import Revision
from kindpull._executors.steps import STORED
from kindpull._objects.new_logins import with_new_logins
from kindpull._objects.pods import is_workload
from kindpull._objects.pull_secrets import SecretName
from kindpull._objects.renaming import renamed_in
from kindpull._objects.resources import Resource
from kindpull._objects.trees import text, with_value

_AS_UNDER_ARGO_CD = Lookups(find_nothing=True)


@dataclass(frozen=True)
class Revisions:
    charts: Sequence[ConfiguredChart]
    manifests: Sequence[Resource]
    applied: Sequence[Resource]
    secrets: Sequence[SecretName]
    """The pull secrets that users create by hand."""
    dependencies: Sequence[Resource] = ()
    is_an_application: bool = False
    has_new_logins: bool = False
    """A rotation has changed the logins in the input's own Secrets."""
    admission: Admission | None = None
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The new name of each secret that a rotation has renamed."""

    @property
    def differs_on_upgrade(self) -> bool:
        differs = (templates.differs_on_upgrade(each.chart, each.values) for each in self.charts)
        return not self.is_an_application and any(differs)

    @property
    def new_names(self) -> dict[str, str]:
        """What a rotation renames each secret to."""
        names, suffix = {secret.name for secret in self.secrets}, "-rotated"
        while any(name + suffix in names for name in names):
            suffix += "-rotated"
        return {secret.name: secret.name + suffix for secret in self.secrets}

    def install(self) -> Revision:
        if not self.is_an_application:
            revision = self._install(Lookups())
            if revision.is_for_helm or not any(templates.uses_lookup(c.chart) for c in self.charts):
                return revision
        return self._install(_AS_UNDER_ARGO_CD)

    def _install(self, lookups: Lookups) -> Revision:
        rendered: list[Resource] = []
        gaps: list[NeedsCluster] = []
        for chart in self.charts:
            try:
                rendered += _without_definitions(chart.render(lookups=lookups))
            except RenderError as error:
                gaps.append(as_gap(chart, error, on_upgrade=False))
        return self._revision(rendered, gaps)

    def upgrade(self, installed: Revision) -> Revision:
        rendered: list[Resource] = []
        gaps: list[NeedsCluster] = []
        for chart in self.charts:
            earlier = [r for r in installed.resources if _is_of(chart, r)]
            try:
                rendered += _keeping_names(self._upgraded(chart, installed), earlier)
            except RenderError as error:
                gaps.append(as_gap(chart, error, on_upgrade=True))
                rendered += _installed_again(chart, earlier)
        return self._revision(rendered, gaps)

    def after(self, old: Revision) -> Revision:
        """Render the upgrade from an old version. To Argo CD every sync is an install."""
        revision = self.upgrade(old)
        return revision if revision.is_for_helm else self.install()

    def _upgraded(self, chart: ConfiguredChart, installed: Revision) -> list[Resource]:
        if self.is_an_application:
            return _without_definitions(chart.render(lookups=_AS_UNDER_ARGO_CD))
        return _upgraded_by_helm(chart, installed)

    def _revision(self, rendered: list[Resource], gaps: list[NeedsCluster]) -> Revision:
        revision = Revision.of([*rendered, *self.manifests], self.applied, gaps, self.dependencies)
        if self.has_new_logins:
            own, later = (
                [*map(with_new_logins, e)] for e in (revision.resources, revision.applied)
            )
            revision = replace(revision, resources=own, applied=later)
        if self.admission:
            changed = self.admission.admitted(revision.everything, self.dependencies, self.renamed)
            own, later = (
                [changed.get(r, r) for r in e] for e in (revision.resources, revision.applied)
            )
            revision = replace(revision, resources=own, applied=later)
        return replace(revision, is_an_application=self.is_an_application)

    def unknown_workloads(self, *revisions: Revision) -> Iterator[NeedsCluster]:
        """Name the workloads that a prediction misses, because `lookup` finds few objects."""
        for chart in () if self.is_an_application else self.charts:
            is_predicted = isinstance(chart.renderer.target, OfflineCluster)
            own = [[r for r in each.resources if _is_of(chart, r)] for each in revisions]
            if is_predicted and templates.uses_lookup(chart.chart):
                yield from if_lookups_found_more(chart, own)

    def rotated(self) -> Self:
        """Rename each secret that is made by hand, and give the input's own a new login."""
        names = self.new_names
        return replace(
            self,
            has_new_logins=True,
            renamed=names,
            charts=[chart.renamed(names) for chart in self.charts],
            manifests=[renamed_in(each, names) for each in self.manifests],
            applied=[renamed_in(each, names) for each in self.applied],
            secrets=[SecretName(each.namespace, names[each.name]) for each in self.secrets],
        )


def _is_of(chart: ConfiguredChart, resource: Resource) -> bool:
    return resource.origin.chart == chart.chart.path


def _without_definitions(rendered: Iterable[Resource]) -> list[Resource]:
    return [each for each in rendered if not is_from_crds_folder(each)]


def _upgraded_by_helm(chart: ConfiguredChart, installed: Revision) -> list[Resource]:
    """No executor keeps every kind, so `lookup` is also given the others as they were written."""
    unkept = [
        with_value(each.body, ("metadata", "namespace"), each.namespace) | {"status": {}}
        for each in hooks.in_install_order(installed.everything)
        if not each.is_a(*STORED) and text(each.body, "metadata", "name")
    ]
    try:
        rendered = chart.render(upgrade=True, lookups=Lookups(unkept))
    except RenderError:  # it may want a field that only the API server would have filled in
        rendered = chart.render(upgrade=True)
    return _without_definitions(rendered)


def _installed_again(chart: ConfiguredChart, earlier: list[Resource]) -> list[Resource]:
    """Render an install in place of an upgrade that fails. It has a rotation's new names."""
    try:
        return _keeping_names(_without_definitions(chart.render()), earlier)
    except RenderError:
        return earlier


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
