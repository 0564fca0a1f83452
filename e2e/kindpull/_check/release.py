"""Everything that the user named, as the objects of one release."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from kindpull._check.concealing import conceal_input
from kindpull._check.helm import templates
from kindpull._check.helm.assignments import format_key
from kindpull._check.helm.chart import read_chart
from kindpull._check.helm.configured import ConfiguredChart
from kindpull._check.helm.render import Renderer, RenderError, is_from_crds_folder
from kindpull._check.helm.values import load_values
from kindpull._check.inputs.paths import chart_at, read_manifests
from kindpull._check.options import Options
from kindpull._check.renaming import mentions, renamed
from kindpull._check.resources import Origin, Resource
from kindpull._check.trees import with_value
from kindpull._check.workloads import is_workload
from kindpull._host.errors import UsageError
from kindpull._host.settings import Settings


class Release:
    """Making one reads and renders the input, and so finds what is wrong without a cluster."""

    def __init__(self, options: Options, settings: Settings, note: Callable[[str], None]) -> None:
        self._options, self._note = options, note
        self.values = load_values(options.values_files, options.assignments)
        self.charts: list[ConfiguredChart] = []
        self._manifests: list[Resource] = []
        charts = {path: chart_at(path) for path in options.paths}
        for path, chart in charts.items():
            if chart:
                prefix = f"{chart}/" if sum(map(bool, charts.values())) > 1 else ""
                renderer = Renderer(
                    read_chart(chart), options.release, options.namespace, settings, prefix
                )
                self.charts.append(ConfiguredChart(renderer, self.values))
            else:
                self._manifests += read_manifests(path, options.namespace, settings, note)
        if not self.charts and (options.values_files or options.assignments or options.secret_keys):
            raise UsageError("-f, --set and --secret-key are for a chart, and no path names one.")
        self.applied = [
            each
            for path in options.apply
            for each in read_manifests(path, options.namespace, settings, note)
        ]
        """The objects of `--apply`."""
        self.definitions: list[Resource] = []
        """The objects of the charts' `crds/` folders."""
        self._draft: list[Resource] | None = None
        """How it rendered when its keys were chosen."""
        self._render_without_a_cluster()

    def _render_without_a_cluster(self) -> None:
        drafts = []
        for each in self.charts:
            try:
                drafts += each.render(crds=True)
            except RenderError as error:
                if templates.may_render_on_a_cluster(each.chart, error.helm_says):
                    # What it looks for may be one of its own definitions.
                    self.definitions = [r for chart in self.charts for r in chart.definitions()]
                    return
                raise self._concealed(error) from None
        self.definitions = list(filter(is_from_crds_folder, drafts))
        self._accept(
            drafts, final=not any(templates.asks_the_cluster(c.chart) for c in self.charts)
        )

    def _accept(self, rendered: list[Resource], *, final: bool) -> None:
        everything = [*rendered, *self._manifests, *self.applied]
        self._conceal(everything)
        if not any(map(is_workload, everything)):
            if final:
                raise self._no_workload(everything)
            return
        self._draft = everything
        names = [secret.name for secret in self._options.secrets]
        for each in self.charts:
            each.learn_definitions([*everything, *self.definitions])
            if self._options.secret_keys or not mentions(self.values.tree, names):
                each.set_secret(names[0], self._options.secret_keys, everything + self.definitions)
        reached = {key.path for each in self.charts for key in each.keys_set}
        if idle := [path for path in self._options.secret_keys if path not in reached]:
            known = [format_key(key.path) for each in self.charts for key in each.keys]
            raise UsageError(
                f"--secret-key {format_key(idle[0])}: setting it gives nothing a pull secret.",
                f"With these values the keys are {', '.join(known)}."
                if known
                else "With these values the chart has no pull-secret key.",
            )

    def use_cluster(self, kubeconfig: Path) -> None:
        """Call once `definitions` are on the cluster, because a chart may look for them."""
        for each in self.charts:
            each.use_cluster(kubeconfig)
        if self._draft is None:
            self._accept(self._render_charts(), final=True)

    def render_install(self) -> list[Resource]:
        rendered = self._render_charts()
        known = {(each.kind, each.origin) for each in self._draft or ()}
        if any((each.kind, each.origin) not in known for each in filter(is_workload, rendered)):
            # The cluster's capabilities have brought out more workloads, perhaps with more keys.
            for each in self.charts:
                each.values = self.values
            self._accept(self._render_charts(), final=True)
            rendered = self._render_charts()
        self._draft = resources = [*rendered, *self._manifests]
        if not any(map(is_workload, [*resources, *self.applied])):
            raise self._no_workload(resources)
        self._explain(rendered)
        return resources

    @property
    def differs_on_upgrade(self) -> bool:
        return any(templates.differs_on_upgrade(each.chart) for each in self.charts)

    def render_upgrade(self) -> list[Resource]:
        """A workload with a random name keeps the one it had, so that it is reported once."""
        rendered = self._render_charts(upgrade=True)
        refs = {each.ref for each in rendered}
        earlier: dict[tuple[str, Origin], str] = {
            (each.kind, each.origin): each.name
            for each in filter(is_workload, self._draft or ())
            if each.ref not in refs
        }
        for number, each in enumerate(rendered):
            if name := earlier.get((each.kind, each.origin)):
                body = with_value(each.body, ("metadata", "name"), name)
                rendered[number] = replace(each, body=body)
        return [*rendered, *self._manifests]

    def rename(self, names: Mapping[str, str]) -> None:
        """Manifests have no values, so they are edited as their owner would edit them."""
        for chart in self.charts:
            chart.rename(names)
        self._manifests = [_renamed(each, names) for each in self._manifests]
        self.applied = [_renamed(each, names) for each in self.applied]

    def chart_of(self, resource: Resource) -> ConfiguredChart | None:
        return next((c for c in self.charts if c.chart.path == resource.origin.chart), None)

    def _render_charts(self, *, upgrade: bool = False) -> list[Resource]:
        try:
            rendered = [r for each in self.charts for r in each.render(upgrade=upgrade)]
        except RenderError as error:
            raise self._concealed(error) from None
        self._conceal(rendered)
        return rendered

    def _conceal(self, resources: list[Resource]) -> None:
        conceal_input([self.values.from_files, self.values.tree], [*resources, *self._manifests])

    def _concealed(self, error: RenderError) -> RenderError:
        """Helm's message may quote a value."""
        self._conceal([])
        return error

    def _explain(self, rendered: list[Resource]) -> None:
        for each in self.charts:
            if each.keys_set:
                self._note(f"Set in the values of {each.chart.path}:\n{each.describe_keys_set()}")
            if switched_off := templates.unrendered_workloads(each.chart, rendered):
                self._note(
                    "Not checked, because these values switch them off:\n" + "\n".join(switched_off)
                )

    def _no_workload(self, resources: list[Resource]) -> UsageError:
        kinds = sorted({each.kind for each in resources})
        return UsageError(
            "The input has no workload, so there is nothing to check. "
            + (f"It holds only {', '.join(kinds)}." if kinds else "It holds no object at all."),
            "Switch a component on with -f or --set." if self.charts else "",
        )


def _renamed(resource: Resource, names: Mapping[str, str]) -> Resource:
    body = resource.body
    if resource.is_a("Secret"):
        changes = renamed({"metadata": {"name": resource.name}}, names, anywhere=True)
    else:
        changes = {} if resource.is_a("CustomResourceDefinition") else renamed(body, names)
    for path, value in changes.items():
        body = with_value(body, path, value)
    return replace(resource, body=body)
