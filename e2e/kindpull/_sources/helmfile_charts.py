"""Tells what the `chart` of a helmfile's release stands for."""

import re
from pathlib import Path
from urllib.parse import parse_qs

from kindpull._charts.remote import RemoteChart
from kindpull._host.errors import UsageError
from kindpull._objects.trees import Tree, mappings, text
from kindpull._sources.helmfile_state import State
from kindpull._sources.helmfile_templates import WITHHELD
from kindpull._sources.helmfile_yaml import is_true
from kindpull._sources.source import NotFollowed

_OCI = re.compile(r"(oci://.+)/([^/:@]+)(?::([^/@]+))?")
_GIT = re.compile(r"git::(\w+://[^/]+/[^@?]+)@([^?]*)(?:\?(.*))?")
_IN_A_REPOSITORY = re.compile(r"([^./][^/]*)/(?:(.+)/)?([^/]+)")


def chart_of(release: Tree, built: Tree, state: State) -> Path | RemoteChart:
    chart, version = text(release, "chart"), str(text(release, "version"))
    if found := _OCI.fullmatch(chart):
        return RemoteChart(found[2], found[3] or version, found[1])
    if found := _GIT.fullmatch(chart):
        revision = parse_qs(found[3] or "").get("ref", [""])[0]
        name = Path(found[2]).name or Path(found[1]).stem
        return RemoteChart(name, revision, found[1], found[2].strip("/") or ".")
    if re.search("://|::", chart):
        raise NotFollowed("its chart is an address of a kind that kindpull does not fetch")
    if (path := state.runner.path(state.folder, chart)).exists():
        return path
    if not (found := _IN_A_REPOSITORY.fullmatch(chart)):
        raise UsageError(f"{state.file} names the chart {chart}, which does not exist.")
    listed = (each for each in mappings(built, "repositories") if each.get("name") == found[1])
    repository = next(listed, {})
    if not (url := text(repository, "url").rstrip("/")) or WITHHELD in url:
        return RemoteChart(found[3], version)
    scheme = "oci://" * (is_true(repository.get("oci")) and "://" not in url)
    return RemoteChart(found[3], version, "/".join(filter(None, (scheme + url, found[2]))))
