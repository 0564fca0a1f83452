"""Runs `helm template`, before there is a cluster or against one."""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from kindpull._charts.chart import Chart
from kindpull._charts.offline import OfflineCluster
from kindpull._charts.quoting import helms_words
from kindpull._charts.scratch_copy import Edit, edited_copy
from kindpull._charts.template_edits import Lookups, TemplateEdits
from kindpull._charts.templates import may_read
from kindpull._charts.values import Values
from kindpull._config.settings import Settings
from kindpull._config.tools import HELM
from kindpull._host.commands import NO_PROXIES, CommandError, run
from kindpull._host.errors import InfrastructureError, UsageError
from kindpull._host.text import decode, read_text
from kindpull._objects.manifests import as_first_written, read_objects
from kindpull._objects.resources import Origin, Resource

_MOST_SHARED_COPIES = 8
_REMEDIES = (
    ("is switched on and is not here", "Pass --online, or supply it with --charts DIR."),
    ("kubeVersion", "Choose a version that the chart accepts with --kubernetes."),
    ("schema", "Correct those values with -f or --set."),
    ("release name", "Choose another name with --release."),
    ("library charts", "Check a chart that uses this library instead."),
    ("parse error", "Correct that template. `helm template --debug` shows what it writes."),
    (r"(?s)execution error.*namespace", "Name another namespace with -n, or set what it asks for."),
    ("", "Give the values that it needs with -f or --set, as you would to `helm install`."),
)


class RenderError(UsageError):
    def __init__(self, chart: Chart, helm_says: str, absent: UsageError | None = None) -> None:
        self.absent = absent
        """Why a dependency that the values switch on is not to be had, if that is the cause."""
        lines = (line for line in helm_says.splitlines() if line and "--debug flag" not in line)
        self.helm_says = "\n".join(f"  {line}" for line in lines)
        remedy = next(remedy for sign, remedy in _REMEDIES if re.search(sign, helm_says))
        super().__init__(
            f"The chart {chart.path} does not render. Helm says:\n{self.helm_says}",
            remedy,
        )


Target = OfflineCluster | Path
"""What a chart is rendered against: answers that are given to it, or a cluster's kubeconfig."""


PostRender = Callable[[list[Resource]], list[Resource]]
"""Changes what Helm rendered. Two that do the same must be equal, and have the same hash."""


@dataclass(frozen=True)
class Renderer:
    chart: Chart
    release: str
    namespace: str
    settings: Settings
    target: Target = field(default_factory=OfflineCluster)
    prefix: str = ""
    """Goes before its files' names in the report, to tell several charts apart."""
    post_render: PostRender | None = None
    _cache: dict[Hashable, list[Resource]] = field(default_factory=dict, repr=False)
    """Copies share it: a rendering with no cluster depends on nothing but its arguments."""

    def render(
        self, values: Values, *, upgrade: bool = False, lookups: Lookups | None = None
    ) -> list[Resource]:
        """The chart's objects, with the definitions of its `crds/` folders first."""
        flags = ("--include-crds", *["--is-upgrade"] * upgrade, *self._cluster_flags())
        edits = self._edits(values, lookups or Lookups(), upgrade=upgrade)
        written = tuple(self.chart.templates.values())
        edited = tuple(map(edits, written))
        key = flags, tuple(values.as_files()), tuple(values.as_flags()), edited
        if isinstance(self.target, Path) or key not in self._cache:
            is_as_written = edited == written and not self.chart.has_an_open_schema
            self._cache[key] = self._render(
                values, flags, edits, () if is_as_written else (edited,)
            )
        return self._cache[key]

    def afresh(self) -> Self:
        """One whose renderings have new random names."""
        return replace(self, _cache={})

    def definitions(self) -> list[Resource]:
        """What is in all the `crds/` folders, which can be had though the chart does not render."""
        return [each for label in self.chart.definitions for each in self._definitions_in(label)]

    def _definitions_in(self, label: str) -> list[Resource]:
        if label not in self._cache:
            origin = Origin(self.prefix + label, self.chart.file(label), 1, self.chart.path, label)
            content = decode(self.chart.definitions[label], origin.label)
            self._cache[label] = as_first_written(read_objects(content, origin, self.namespace))
        return self._cache[label]

    def _edits(self, values: Values, lookups: Lookups, *, upgrade: bool) -> TemplateEdits:
        served = 0
        if isinstance(self.target, OfflineCluster):
            served = len(self.target.api_versions())
            lookups = replace(lookups, objects=(*lookups.objects, *self.target.objects()))
        is_later = upgrade and may_read(self.chart, values, "Revision")
        return TemplateEdits(lookups, served, 1 + is_later, values.private_integers)

    def _cluster_flags(self) -> list[str]:
        if isinstance(self.target, Path):
            is_helm_3 = HELM.version(HELM.path(self.settings)) < (4,)
            return ["--dry-run=server", *["--validate"] * is_helm_3]
        served = ",".join(sorted(self.target.api_versions()))
        given = {"--kube-version": self.target.version, "--api-versions": served}
        return [f"{flag}={value}" for flag, value in given.items() if value]

    def _render(
        self, values: Values, flags: Sequence[str], edit: Edit, edited: Hashable
    ) -> list[Resource]:
        """`edited` tells edited copies of the chart apart, and is empty if none is needed."""
        with tempfile.TemporaryDirectory(prefix="kindpull-") as name:
            scratch, path, shared = Path(name), self.chart.source, self.chart.edited_copies
            if edited and (edited in shared or len(shared) < _MOST_SHARED_COPIES):
                path = shared.once(edited, lambda: edited_copy(path, shared.new_folder(), edit))
            elif edited:
                path = edited_copy(path, scratch, edit)
            self._run(path, values, flags, scratch)
            rendered = as_first_written(list(self._read(scratch / "out")))
        try:
            return self.post_render(rendered) if self.post_render else rendered
        except UsageError as error:
            raise RenderError(self.chart, error.cause) from None

    def _run(self, chart: Path, values: Values, flags: Sequence[str], scratch: Path) -> None:
        # With --output-dir Helm has no manifest to validate, so one bad object stops nothing.
        command: list[str | Path] = [HELM.path(self.settings), "template", *flags]
        command += _value_flags(values, scratch)
        command += [f"--output-dir={scratch / 'out'}", f"--namespace={self.namespace}"]
        command += ["--", self.release, chart]
        environment = isolated(scratch)
        environment |= {"KUBECONFIG": str(self.target)} if isinstance(self.target, Path) else {}
        try:
            run(command, timeout=max(self.settings.timeout, 60), env=environment)
        except CommandError as error:
            if not error.output or "cluster unreachable" in error.output.lower():
                raise InfrastructureError(str(error)) from None
            names = self.release, self.namespace, str(chart)
            said = helms_words(error.output, self.chart, values.tree, *names)
            absent = (why for sign, why in self.chart.absent.items() if sign in error.output)
            raise RenderError(self.chart, said, next(absent, None)) from None

    def _read(self, output: Path) -> Iterator[Resource]:
        for file in sorted(path for path in output.rglob("*") if path.is_file()):
            label = "/".join(file.relative_to(output).parts[1:])
            if label in self.chart.definitions:  # often large, and copied as it is
                yield from self._definitions_in(label)
                continue
            origin = Origin(self.prefix + label, self.chart.file(label), 1, self.chart.path, label)
            lines = _kind_lines(self.chart.templates.get(label, ""))
            seen: Counter[str] = Counter()
            as_rendered = Origin(f"{label}, as rendered", file)
            for each in read_objects(read_text(file), as_rendered, self.namespace, by_helm=True):
                ordinal, starts = seen[each.kind], lines.get(each.kind, [1])
                seen[each.kind] += 1
                line, occurrence = starts[min(ordinal, len(starts) - 1)], each.origin.occurrence
                place = replace(origin, line=line, ordinal=ordinal, occurrence=occurrence)
                yield replace(each, origin=place)


def isolated(scratch: Path) -> dict[str, str | None]:
    """Return the variables for a Helm with no cluster, no plugins and no settings of the user."""
    return {
        **NO_PROXIES,
        **{name: None for name in os.environ if name.startswith("HELM_")},
        "KUBECONFIG": str(scratch / "no-cluster"),
        "KUBECACHEDIR": str(scratch / "cache"),
        "HELM_PLUGINS": str(scratch / "no-plugins"),
        "GOGC": "400",  # it ends too soon for frequent collections to be worth their time
    }


def _value_flags(values: Values, scratch: Path) -> Iterator[str]:
    for number, content in enumerate(values.as_files()):
        file = scratch / f"values-{number}.yaml"
        file.write_text(content, encoding="utf-8", errors="replace")
        yield f"--values={file}"
    yield from values.as_flags()


def _kind_lines(template: str) -> dict[str, list[int]]:
    """The lines at which a template writes each kind."""
    lines: dict[str, list[int]] = {}
    for number, line in enumerate(template.split("\n"), 1):
        if found := re.match(r"kind: *[\"']?(\w+)", line):
            lines.setdefault(found[1], []).append(number)
    return lines


def is_from_crds_folder(resource: Resource) -> bool:
    """Helm creates these before it renders, and never upgrades or deletes them."""
    in_folder = re.match(r"(charts/[^/]+/)*crds/", resource.origin.template)
    return bool(in_folder) and resource.is_a("CustomResourceDefinition")
