"""A HelmRelease or a Kustomization, read as Flux's controllers read it."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kindpull._charts.values import load_values
from kindpull._config.assignments import Assignment, in_helms_order, parse_assignments
from kindpull._config.options import InlineValues
from kindpull._config.parsers import LONGEST_RELEASE_NAME
from kindpull._objects.files import chart_at, read_manifests
from kindpull._objects.managed_secrets import MAKERS
from kindpull._objects.manifests import NotKubernetes
from kindpull._objects.pull_secrets import secret_content
from kindpull._objects.resources import Ref, Resource
from kindpull._objects.trees import Tree, mapping, mappings, strings, text
from kindpull._sources.deployer import Deployer
from kindpull._sources.release import Release
from kindpull._sources.source import NotFollowed, Source, Surroundings, refuse_fields
from kindpull._sources.working_tree import WorkingTree, git_repositories, manifests_in, tree_with

_HOOKS_OF = {
    "install": ("pre-install", "post-install"),
    "upgrade": ("pre-upgrade", "post-upgrade"),
    "rollback": ("pre-rollback", "post-rollback"),
    "uninstall": ("pre-delete", "post-delete"),
}


def _helm_release(release: Release, holder: Resource, around: Surroundings) -> Release:
    spec = mapping(holder.body, "spec")
    template = mapping(spec, "chart", "spec")
    tree = _tree(holder, template, text(template, "chart"), around)
    if not (tree and (chart := chart_at(tree.at(text(template, "chart"))))):
        return release
    refuse_fields(spec, "postRenderers")
    values, assignments = list(_values_files(template, tree, chart)), list[Assignment]()
    value_holders = []
    for reference in mappings(spec, "valuesFrom"):
        if found := _referred_to(reference, holder, around):
            value_holders.append(found[0])
            if path := text(reference, "targetPath"):
                flag = "--set-string" if found[1][:1] in ("'", '"') else "--set"
                assignments += parse_assignments(flag, path + "=" + found[1].strip("'\""))
            else:
                values.append(InlineValues(str(found[0].ref), found[1]))
    own = json.dumps(mapping(spec, "values"), ensure_ascii=False)
    target = text(spec, "targetNamespace")
    name = text(spec, "releaseName") or f"{target}-{holder.name}".lstrip("-")
    release = release.sent_to(_cluster(spec)).followed_to(
        [chart],
        release=name[:LONGEST_RELEASE_NAME].rstrip("-."),
        namespace=target or holder.namespace,
        values_files=(*values, InlineValues(str(holder.ref), own)),
        assignments=in_helms_order(assignments),
    )
    deployer = Deployer(skipped_hooks=_disabled_hooks(spec))
    awaits_pods = not mapping(spec, "install").get("disableWait")
    return replace(
        release, deployer=deployer, value_holders=tuple(value_holders), awaits_pods=awaits_pods
    )


def _kustomization(release: Release, holder: Resource, around: Surroundings) -> Release:
    spec = mapping(holder.body, "spec")
    if not (tree := _tree(holder, spec, text(spec, "path"), around)):
        return release
    refuse_fields(
        spec, "patches", "patchesStrategicMerge", "patchesJson6902", "images", "components"
    )
    refuse_fields(spec, "postBuild", "targetNamespace", "namePrefix", "nameSuffix")
    paths = tuple(_scanned(tree.at(text(spec, "path"))))
    release = release.sent_to(_cluster(spec)).followed_to(paths)
    deployer = Deployer(refuses_sops=spec.get("decryption") is None)
    return replace(
        release, deployer=deployer, awaits_pods=bool(spec.get("wait") or spec.get("healthChecks"))
    )


def _scanned(folder: Path) -> Iterator[Path]:
    """Flux passes over JSON. Leaving out an object would let a secret be taken as made by hand."""
    for path in manifests_in(folder, recursive=True):
        if path.suffix != ".json" or path.is_dir():
            yield path
            continue
        with contextlib.suppress(NotKubernetes):
            if read_manifests(path, "default").resources:
                raise NotFollowed(f"Flux would not apply {path}, whose name must end in .yaml")


def _disabled_hooks(spec: Tree) -> frozenset[str]:
    disabled = (action for action in _HOOKS_OF if mapping(spec, action).get("disableHooks"))
    return frozenset(event for action in disabled for event in _HOOKS_OF[action])


def _cluster(spec: Tree) -> str:
    return "/".join(value for _, value in strings(spec.get("kubeConfig")))


def _tree(holder: Resource, spec: Tree, path: str, around: Surroundings) -> WorkingTree | None:
    if text(spec, "sourceRef", "kind") != "GitRepository":
        return None
    name = text(spec, "sourceRef", "name")
    namespace = text(spec, "sourceRef", "namespace") or holder.namespace
    named = around.named("GitRepository", name)
    sources = [each for each in named if each.namespace == namespace][:1]
    if not sources:  # something that is not followed deploys it, and may set its namespace
        named = [*named, *(r for r in git_repositories(holder, around.project) if r.name == name)]
        sources = [each for each in named if each.namespace == namespace] or named
    urls = {text(each.body, "spec", "url") for each in sources} or {""}
    trees = [tree_with(path, url, holder, around.project) for url in urls]
    return trees[0] if all(trees) else None


def _values_files(template: Tree, tree: WorkingTree, chart: Path) -> Iterator[Path | InlineValues]:
    """`valuesFiles` take the place of the chart's values.yaml, unless that is among them."""
    files = [tree.at(name) for _, name in strings(template.get("valuesFiles"))]
    if template.get("ignoreMissingValuesFiles"):
        files = [each for each in files if os.access(each, os.F_OK)]
    yield from files
    if files and os.access(own := chart / "values.yaml", os.F_OK):
        absent = _nulls(load_values([own], ()).tree, load_values(files, ()).tree)
        yield InlineValues(str(own), json.dumps(absent, ensure_ascii=False))


def _nulls(defaults: Tree, given: Tree) -> Tree:
    """Return values that set each default to null, unless it is given."""
    inner = {
        key: _nulls(mapping(defaults, key), given[key]) for key in given if mapping(given, key)
    }
    return {key: None for key in defaults if key not in given} | {
        k: v for k, v in inner.items() if v
    }


def _referred_to(
    reference: Tree, holder: Resource, around: Surroundings
) -> tuple[Resource, str] | None:
    wanted = Ref(text(reference, "kind"), holder.namespace, text(reference, "name"))
    key = text(reference, "valuesKey") or "values.yaml"
    for each in (each for each in around.named(wanted.kind, wanted.name) if each.ref == wanted):
        if "sops" in each.body:
            raise NotFollowed(f"its values in {wanted} cannot be read here")
        content = secret_content(each.body) if each.is_a("Secret") else mapping(each.body, "data")
        if isinstance(content.get(key), str):
            return each, content[key]
    if any(around.named(kind, wanted.name) for kind in MAKERS):
        raise NotFollowed(f"its values in {wanted} cannot be read here")
    if not reference.get("optional"):
        raise NotFollowed(f"its values in {wanted} are not in the input")
    return None


def _depends_on(holder: Resource) -> tuple[Ref, ...]:
    return tuple(
        Ref(holder.kind, text(each, "namespace") or holder.namespace, text(each, "name"))
        for each in mappings(holder.body, "spec", "dependsOn")
    )


SOURCE = Source(
    follows={
        ("helm.toolkit.fluxcd.io", "HelmRelease"): _helm_release,
        ("kustomize.toolkit.fluxcd.io", "Kustomization"): _kustomization,
    },
    depends_on=_depends_on,
)
