"""A HelmRelease or a Kustomization, read as Flux's controllers read it."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kindpull._config.assignments import in_helms_order
from kindpull._config.parsers import LONGEST_RELEASE_NAME
from kindpull._host.fence import Fence
from kindpull._objects.files import kustomization_at, may_be_a_manifest, read_manifests
from kindpull._objects.manifests import NotKubernetes
from kindpull._objects.resources import Ref, Resource
from kindpull._objects.trees import Tree, mapping, mappings, strings, text
from kindpull._sources.deployer import Deployer
from kindpull._sources.flux_build import FluxBuild, patches_of, transforms_of
from kindpull._sources.flux_charts import chart_of
from kindpull._sources.flux_ignore import SourceFiles
from kindpull._sources.flux_sources import Sources, referred
from kindpull._sources.flux_values import values_of
from kindpull._sources.flux_variables import variables_of
from kindpull._sources.kustomize_patches import Patches
from kindpull._sources.release import Release, Rendering
from kindpull._sources.source import NotFollowed, Source, Surroundings

_HOOKS_OF = {
    "install": ("pre-install", "post-install"),
    "upgrade": ("pre-upgrade", "post-upgrade"),
    "rollback": ("pre-rollback", "post-rollback"),
    "uninstall": ("pre-delete", "post-delete"),
}


def _helm_release(release: Release, holder: Resource, around: Surroundings) -> Release:
    spec = mapping(holder.body, "spec")
    if not (chart := chart_of(spec, Sources(holder, around, release.options))):
        return release
    values, target = values_of(holder, around), text(spec, "targetNamespace")
    name = text(spec, "releaseName") or f"{target}-{holder.name}".lstrip("-")
    release = release.sent_to(_cluster(spec)).followed_to(
        [chart.path],
        release=name[:LONGEST_RELEASE_NAME].rstrip("-."),
        namespace=target or holder.namespace,
        values_files=(*chart.values, *values.files),
        assignments=in_helms_order(values.assignments),
    )
    return replace(
        release,
        deployer=Deployer(skipped_hooks=_disabled_hooks(spec), held_back=_held_back(holder)),
        rendering=Rendering(post_render=_post_renderers(spec, release)),
        remote_charts=chart.remote,
        value_holders=tuple(values.holders),
        awaits_pods=not mapping(spec, "install").get("disableWait"),
    )


def _kustomization(release: Release, holder: Resource, around: Surroundings) -> Release:
    spec = mapping(holder.body, "spec")
    wanted, path = referred(mapping(spec, "sourceRef"), holder.namespace), text(spec, "path")
    if not (source := Sources(holder, around, release.options).files(wanted, path)):
        return release
    if not (folder := source.at(path)).is_dir():
        raise NotFollowed(f"the files that stand for its source have no folder {path}")
    found = list(_scanned(folder, source, release.options.fence))
    packed = tuple(each for each in found if each.is_dir() or not source.leaves_out(each))
    if found and not packed:
        raise NotFollowed(f"its source leaves out all of {path}")
    scanned = None if packed == (folder,) else packed
    variables = variables_of(holder, folder, around)
    build = FluxBuild(source, folder, scanned, transforms_of(spec), variables)
    return replace(
        release.sent_to(_cluster(spec)).followed_to(map(_as_written, found)),
        deployer=Deployer(
            refuses_sops=spec.get("decryption") is None, held_back=_held_back(holder)
        ),
        rendering=Rendering(build),
        awaits_pods=bool(spec.get("wait") or spec.get("healthChecks")),
    )


def _scanned(folder: Path, source: SourceFiles, fence: Fence) -> Iterator[Path]:
    """Yield the kustomizations and manifests that Flux finds, and the files that are left out.

    Flux passes over JSON. Leaving out such an object would let a secret be taken as made by hand.
    """
    if (own := kustomization_at(folder)) and not source.leaves_out(own):
        yield folder
        return
    for each in sorted(fence.require(folder).iterdir()):
        if each.is_dir():
            if (each / "Chart.yaml").exists() and not source.leaves_out(each / "Chart.yaml"):
                raise NotFollowed(f"{folder} holds a chart among its manifests")
            if not (each.is_symlink() or each.name == ".git"):
                yield from _scanned(each, source, fence)
        elif each.suffix in (".yaml", ".yml", ".json") and fence.require(each).is_file():
            if each.suffix != ".json" and may_be_a_manifest(each):
                yield each
            elif may_be_a_manifest(each) and not source.leaves_out(each):
                _refuse_objects_in(each)


def _refuse_objects_in(file: Path) -> None:
    with contextlib.suppress(NotKubernetes):
        if read_manifests(file, "default").resources:
            raise NotFollowed(f"Flux would not apply {file}, whose name must end in .yaml")


def _as_written(path: Path) -> Path:
    """Return the user's own file or folder, for one that an artifact links to."""
    file = kustomization_at(path) or path
    if not file.is_symlink():
        return path
    return Path(os.path.relpath(file.resolve().parent if path.is_dir() else file.resolve()))


def _post_renderers(spec: Tree, release: Release) -> Patches | None:
    """Whether hooks are patched by default depends on Flux's version. Up to 2.8 they are not."""
    written = (mapping(each, "kustomize") for each in mappings(spec, "postRenderers"))
    steps = [{"patches": patches_of(each), "images": mappings(each, "images")} for each in written]
    patches_hooks = text(spec, "postRenderStrategy") in ("combined", "separate")
    return Patches.of(steps, release.options, patches_hooks=patches_hooks) if steps else None


def _held_back(holder: Resource) -> str:
    is_suspended = mapping(holder.body, "spec").get("suspend") is True
    return f"{holder.ref} is suspended" if is_suspended else holder.origin.held_back


def _disabled_hooks(spec: Tree) -> frozenset[str]:
    disabled = (action for action in _HOOKS_OF if mapping(spec, action).get("disableHooks"))
    events = [event for action in disabled for event in _HOOKS_OF[action]]
    return frozenset(events if mapping(spec, "test").get("enable") else [*events, "test"])


def _cluster(spec: Tree) -> str:
    return "/".join(value for _, value in strings(spec.get("kubeConfig")))


def _depends_on(holder: Resource) -> tuple[Ref, ...]:
    named = mappings(holder.body, "spec", "dependsOn")
    return tuple(referred(each, holder.namespace, holder.kind) for each in named)


SOURCE = Source(
    follows={
        ("helm.toolkit.fluxcd.io", "HelmRelease"): _helm_release,
        ("kustomize.toolkit.fluxcd.io", "Kustomization"): _kustomization,
    },
    depends_on=_depends_on,
)
