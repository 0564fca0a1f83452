"""An Application, read as Argo CD's repository server reads it."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from kindpull._config.assignments import Assignment, in_helms_order, parse_assignments
from kindpull._config.options import InlineValues
from kindpull._objects.files import chart_at
from kindpull._objects.resources import Resource
from kindpull._objects.trees import Tree, mapping, mappings, strings, text
from kindpull._sources.deployer import ARGO_CD
from kindpull._sources.release import Release
from kindpull._sources.source import NotFollowed, Source, Surroundings, refuse_fields
from kindpull._sources.working_tree import WorkingTree, manifests_in, tree_with

_OWN_CLUSTER = ("https://kubernetes.default.svc", "in-cluster")


def _application(release: Release, holder: Resource, around: Surroundings) -> Release:
    spec, project = mapping(holder.body, "spec"), around.project
    sources = mappings(spec, "sources") or [mapping(spec, "source")]
    urls = {f"${text(each, 'ref')}": text(each, "repoURL") for each in sources}
    name, namespace = holder.name, text(spec, "destination", "namespace") or "default"
    paths, values, assignments = list[Path](), list[Path | InlineValues](), list[Assignment]()
    for source in (
        each for each in sources if each.keys() & {"path", "chart"} or "ref" not in each
    ):
        path, url = text(source, "path"), text(source, "repoURL")
        if "chart" in source or not (tree := tree_with(path, url, holder, project)):
            return release
        _refuse_what_changes_it(source, folder := tree.at(path))
        if not chart_at(folder):
            paths += manifests_in(
                folder, recursive=bool(mapping(source, "directory").get("recurse"))
            )
            continue
        if any(map(chart_at, paths)):
            raise NotFollowed("it has several charts")
        helm = mapping(source, "helm")
        paths.append(folder)
        values += _values_files(helm, tree, path, urls, holder, project)
        inline = mapping(helm, "valuesObject")
        content = json.dumps(inline, ensure_ascii=False) if inline else text(helm, "values")
        values.append(InlineValues(str(holder.ref), content))
        assignments += _parameters(helm)
        name = text(helm, "releaseName") or name
    cluster = text(spec, "destination", "server").rstrip("/") or text(spec, "destination", "name")
    release = release.sent_to("" if cluster in _OWN_CLUSTER else cluster).followed_to(
        paths,
        release=name if values else release.options.release,
        namespace=namespace,
        values_files=tuple(values),
        assignments=in_helms_order(assignments),
    )
    return replace(release, deployer=ARGO_CD)


def _refuse_what_changes_it(source: Tree, folder: Path) -> None:
    refuse_fields(source, "kustomize", "plugin")
    refuse_fields(mapping(source, "helm"), "fileParameters", "namespace")
    refuse_fields(mapping(source, "directory"), "include", "exclude")
    for file in (*folder.glob(".argocd-source*.yaml"), *folder.glob("*.jsonnet")):
        raise NotFollowed(f"kindpull does not apply {file}")


def _values_files(
    helm: Tree,
    own: WorkingTree,
    chart: str,
    urls: Mapping[str, str],
    holder: Resource,
    project: Path,
) -> Iterator[Path]:
    for _, name in strings(helm.get("valueFiles")):
        reference, _, rest = name.partition("/")
        tree, path = own, name if name.startswith("/") else f"{chart}/{name}"
        if reference in urls:
            found = tree_with(chart, urls[reference], holder, project)
            if not found:
                raise NotFollowed(f"its values in {name} are another repository's")
            tree, path = found, rest
        if re.search(r"://|[$*?]", path):
            raise NotFollowed("one of its valueFiles is an address, a pattern or a variable")
        if os.access(tree.at(path), os.F_OK) or not helm.get("ignoreMissingValueFiles"):
            yield tree.at(path)


def _parameters(helm: Tree) -> Iterator[Assignment]:
    """Argo CD escapes a value's commas, unless it is a list in braces."""
    for each in mappings(helm, "parameters"):
        value = text(each, "value")
        value = value if re.fullmatch(r"\{.*\}", value) else re.sub(r"(?<!\\),", r"\\,", value)
        flag = "--set-string" if each.get("forceString") else "--set"
        yield from parse_assignments(flag, f"{text(each, 'name')}={value}")


SOURCE = Source(follows={("argoproj.io", "Application"): _application})
