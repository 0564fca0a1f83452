"""Runs `helm template`, before there is a cluster or against one."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from kindpull._check.concealing import is_sensitive
from kindpull._check.helm.assignments import format_key
from kindpull._check.helm.chart import Chart
from kindpull._check.helm.values import Values
from kindpull._check.inputs.manifests import as_first_written, read_objects
from kindpull._check.resources import Origin, Resource
from kindpull._host.commands import NO_PROXIES, CommandError, run
from kindpull._host.errors import InfrastructureError, UsageError
from kindpull._host.settings import Settings
from kindpull._host.text import decode, read_text
from kindpull._host.tools import HELM

_REMEDIES = (
    ("missing in charts/", "Run `helm dependency build {chart}` first."),
    ("kubeVersion", "Choose a version that the chart accepts with --kubernetes."),
    ("schema", "Correct those values with -f or --set."),
    ("release name", "Choose another name with --release."),
    ("library charts", "Check a chart that uses this library instead."),
    ("parse error", "Correct that template. `helm template --debug` shows what it writes."),
    (r"(?s)execution error.*namespace", "Name another namespace with -n, or set what it asks for."),
    ("", "Give the values that it needs with -f or --set, as you would to `helm install`."),
)


class RenderError(UsageError):
    def __init__(self, chart: Chart, helm_says: str) -> None:
        lines = (line for line in helm_says.splitlines() if line and "--debug flag" not in line)
        self.helm_says = "\n".join(f"  {line}" for line in lines)
        remedy = next(remedy for sign, remedy in _REMEDIES if re.search(sign, helm_says))
        super().__init__(
            f"The chart {chart.path} does not render. Helm says:\n{self.helm_says}",
            remedy.format(chart=chart.path),
        )


@dataclass(frozen=True)
class Renderer:
    chart: Chart
    release: str
    namespace: str
    settings: Settings
    prefix: str = ""
    """Goes before its files' names in the report, to tell several charts apart."""
    kubeconfig: Path | None = None
    """With one, the chart sees that cluster's capabilities and its `lookup` works."""

    def render(self, values: Values, *, upgrade: bool = False, crds: bool = True) -> list[Resource]:
        """The chart's objects. `crds=False` saves reading its `crds/` folder once more."""
        with tempfile.TemporaryDirectory(prefix="kindpull-") as name:
            scratch = Path(name)
            flags = [*_value_flags(values, scratch), *self._cluster_flags()]
            flags += ["--is-upgrade"] * upgrade + ["--include-crds"] * crds
            self._run(flags, scratch)
            return as_first_written(list(self._read(scratch / "out")))

    def definitions(self) -> list[Resource]:
        """What is in the `crds/` folders, which can be had though the chart does not render."""
        found = []
        for part in self.chart.parts:
            for name, content in part.definitions.items():
                label = part.label + name
                origin = Origin(
                    self.prefix + label, self.chart.file(label), 1, self.chart.path, label
                )
                found += read_objects(decode(content, origin.label), origin, self.namespace)
        return as_first_written(found)

    def _cluster_flags(self) -> list[str]:
        if self.kubeconfig is None:
            version = self.settings.kubernetes
            return [f"--kube-version={version}"] if version else []
        # --api-versions would only add to Helm's own list, which has versions that are long gone.
        is_helm_3 = HELM.version(HELM.path(self.settings)) < (4,)
        return ["--dry-run=server", *["--validate"] * is_helm_3]

    def _run(self, flags: list[str], scratch: Path) -> None:
        # With --output-dir Helm has no manifest to validate, so one bad object stops nothing.
        command: list[str | Path] = [HELM.path(self.settings), "template", *flags]
        command += [f"--output-dir={scratch / 'out'}", f"--namespace={self.namespace}"]
        command += ["--", self.release, self.chart.path.absolute()]
        environment: dict[str, str | None] = {
            **NO_PROXIES,
            **{name: None for name in os.environ if name.startswith("HELM_")},
            "KUBECONFIG": str(self.kubeconfig or scratch / "no-cluster"),
            "KUBECACHEDIR": str(scratch / "cache"),
            "HELM_PLUGINS": str(scratch / "no-plugins"),
        }
        try:
            run(command, timeout=max(self.settings.timeout, 60), env=environment)
        except CommandError as error:
            if not error.output or "cluster unreachable" in error.output.lower():
                raise InfrastructureError(str(error)) from None
            raise RenderError(self.chart, error.output) from None

    def _read(self, output: Path) -> Iterator[Resource]:
        templates = self.chart.templates
        for file in sorted(path for path in output.rglob("*") if path.is_file()):
            label = "/".join(file.relative_to(output).parts[1:])
            origin = Origin(f"{label}, as rendered", file)
            on_disk = self.chart.file(label)
            seen: list[str] = []
            for each in read_objects(read_text(file), origin, self.namespace):
                ordinal = seen.count(each.kind)
                seen.append(each.kind)
                line = _line_of(each.kind, ordinal, templates.get(label, ""))
                place = Origin(self.prefix + label, on_disk, line, self.chart.path, label, ordinal)
                yield replace(each, origin=place)


def _value_flags(values: Values, scratch: Path) -> Iterator[str]:
    overlay = json.dumps(values.overlay, ensure_ascii=False)
    for number, content in enumerate([*values.files, overlay]):
        file = scratch / f"values-{number}.yaml"
        file.write_text(content, encoding="utf-8", errors="replace")
        yield f"--values={file}"
    for path, integer in values.integers.items():
        if not is_sensitive(path):
            yield f"--set={format_key(path)}={integer}"


def _line_of(kind: str, ordinal: int, template: str) -> int:
    starts = list(re.finditer(rf"^kind: *[\"']?{re.escape(kind)}\b", template, re.MULTILINE))
    if not starts:
        return 1
    return template.count("\n", 0, starts[min(ordinal, len(starts) - 1)].start()) + 1


def is_from_crds_folder(resource: Resource) -> bool:
    """Helm creates these before it renders, and never upgrades or deletes them."""
    return bool(re.match(r"(charts/[^/]+/)*crds/", resource.origin.template))
