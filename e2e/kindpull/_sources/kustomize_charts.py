"""Lays out the charts of `helmCharts`, so that kustomize finds each one and pulls none."""

import shlex
import shutil
import tempfile
from pathlib import Path

from kindpull._charts import remote
from kindpull._charts.chart_files import unpacked, write_file
from kindpull._charts.completing import complete_chart
from kindpull._config import parsers
from kindpull._config.options import Options
from kindpull._config.tools import HELM
from kindpull._host.errors import UsageError
from kindpull._objects.trees import Tree, text

_PASSED_ON = (
    *("releasename", "namespace", "nametemplate", "apiversions", "kubeversion"),
    *("valuesfile", "additionalvaluesfiles", "valuesinline", "valuesmerge"),
    *("includecrds", "skiphooks", "skiptests"),
)
_HELM_COMMAND = """#!/bin/sh
case $1 in
version) exec {helm} "$@" ;;
template) exec {helm} "$@" --skip-schema-validation ;;
esac
exit 1
"""


def laid_out(entry: Tree, home: Path, into: Path, options: Options) -> Tree:
    """Copy an entry's chart into a folder, and return an entry that names only that copy.

    The entry's keys are in lower case. `home` is where kustomize would look for the chart.
    """
    if release := text(entry, "releasename"):
        parsers.release_name(release)  # kustomize would hand Helm a flag as readily as a name
    chart = chart_of(entry, home, options)
    into.mkdir(parents=True, exist_ok=True)
    copy = Path(tempfile.mkdtemp(prefix="chart-", dir=into))
    _copy(complete_chart(chart, options).source, copy)
    (copy / "values.yaml").touch()
    return {key: entry[key] for key in _PASSED_ON if key in entry} | {"name": copy.name}


def chart_of(entry: Tree, home: Path, options: Options) -> Path:
    name, version, repository = (text(entry, key) for key in ("name", "version", "repo"))
    chart = home / f"{name}-{version}" / name if version and repository else home / name
    if not options.fence.require(chart).is_dir():
        if not repository:
            raise UsageError(f"helmCharts names no repo for {name}, and there is no {chart}.")
        chart = remote.supply(remote.RemoteChart(name, version, repository), options)
    return chart


def helm_flags(scratch: Path, options: Options) -> list[str]:
    """Return kustomize's flags for a Helm that only renders, and fetches no schema."""
    command = scratch / "helm"
    helm = shlex.quote(str(HELM.path(options.settings).absolute()))
    command.write_text(_HELM_COMMAND.format(helm=helm), encoding="utf-8")
    command.chmod(0o700)
    return ["--enable-helm", f"--helm-command={command}"]


def _copy(chart: Path, copy: Path) -> None:
    if chart.is_dir():
        shutil.copytree(chart, copy, dirs_exist_ok=True)
        return
    for name, content in unpacked(chart.read_bytes(), chart).items():
        write_file(copy / name, content)
