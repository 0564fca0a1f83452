"""Loads each input together with the old version that `--upgrade-from` names."""

import contextlib
import functools
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kindpull._config.options import InlineValues, Options
from kindpull._config.parsers import GitRef, Variant
from kindpull._host.errors import UsageError, blaming
from kindpull._host.git import top_of
from kindpull._host.text import STANDARD_INPUT
from kindpull._objects.files import chart_at
from kindpull._objects.inventory import pod_templates
from kindpull._sources.git_revision import GitRevision
from kindpull._sources.graph import Graph
from kindpull._sources.loading import Loader
from kindpull._sources.release import Release


class UpgradeLoader:
    """The files of an old revision last until `stack` ends."""

    def __init__(self, loader: Loader, stack: contextlib.ExitStack) -> None:
        self._project, self._stack = loader.project, stack
        self._loader = functools.cache(loader.at)
        self._revision = functools.cache(self._unpack)
        self._old_loaders: dict[str, Loader] = {}
        self._lock = threading.Lock()

    def load(self, options: Options) -> Graph:
        graph: Graph = self._loader(self._project).load(options)
        if not options.upgrade_from or graph.given.error:
            return graph
        try:
            with blaming("--upgrade-from"):
                return replace(graph, old=self._old_version(options))
        except UsageError as error:
            return Graph(failed := replace(graph.given, error=error), [failed])

    def vary(self, graph: Graph, release: Release, variant: Variant) -> tuple[Graph, list[Release]]:
        """The old version gets the variant too, since an upgrade keeps its values."""
        varied, releases = self._loader(self._project).vary(graph, release, variant)
        old = graph.old
        if old and (before := graph.old_form_of(release) if release.parent else old.given):
            old, _ = self._old_loaders[graph.given.options.name].vary(old, before, variant)
        return replace(varied, old=old), releases

    def _old_version(self, options: Options) -> Graph | None:
        """Return None for a release of a project that the old revision lacks."""
        old = replace(
            options,
            images=(*options.old_images, *options.images),
            find_keys=options.find_keys or bool(options.secret_keys),  # they may have had others
            secret_keys=(),
            may_be_empty=True,
        )
        given, root = options.upgrade_from, self._project
        if isinstance(ref := given[0], GitRef):
            with self._lock:
                revision = self._revision(self._top_of(options), ref.name)
                old, root = _at(revision, old), revision.place_of(root)
            if not old.paths:
                if options.is_of_a_project:
                    return None
                remedy = "If it has moved, check that revision out and give its path there."
                raise UsageError(f"{ref.name} has no {options.paths[0]}.", remedy)
        else:
            paths = [each for each in given if isinstance(each, Path)]
            for absent in (e for e in paths if e != STANDARD_INPUT and not e.exists()):
                raise UsageError(f"There is no {absent}.", f"For a revision, give git:{absent}.")
            old = replace(old, paths=(*paths, *options.paths[len(given) :]))
        if not any(map(chart_at, old.paths)):
            old = replace(old, values_files=(), assignments=(), find_keys=False)
        loader = self._old_loaders[options.name] = self._loader(root)
        _require_an_old_operator(graph := loader.load(old))
        _require_objects(graph.given, old.paths[: len(given)])
        return graph

    def _top_of(self, options: Options) -> Path:
        if not (top := top_of(options.paths[0].resolve())):
            raise UsageError(f"{options.paths[0]} is not in a Git repository.", "Give a path.")
        return top

    def _unpack(self, top: Path, ref: str) -> GitRevision:
        scratch = self._stack.enter_context(tempfile.TemporaryDirectory(prefix="kindpull-"))
        return GitRevision.unpacked(top, ref, Path(scratch))


def _at(revision: GitRevision, options: Options) -> Options:
    """A PATH that the revision lacks is new. Any other file that it lacks is used as it is now."""

    def old_or_present(path: Path) -> Path:
        return revision.earlier_form_of(path) or path

    revision.require_whole(options.paths)
    for chart in filter(None, map(chart_at, options.paths)):
        revision.supply_dependencies(chart)
    files = (e if isinstance(e, InlineValues) else old_or_present(e) for e in options.values_files)
    return replace(
        options,
        paths=tuple(filter(Path.exists, map(revision.place_of, options.paths))),
        values_files=tuple(files),
        apply=tuple(map(old_or_present, options.apply)),
    )


def _require_objects(old: Release, paths: Sequence[Path]) -> None:
    """After a download that failed, the upgrade would be an install, and might pass."""
    found = {at for each in old.contents.written for at in each.origin.real_paths}
    for path in () if old.error else paths:
        is_read = path == STANDARD_INPUT or chart_at(path) or path.resolve() in found
        if not is_read:
            raise UsageError(f"{path} holds no Kubernetes object.")


def _require_an_old_operator(old: Graph) -> None:
    """If `--old-image` were misspelt, the new operator would stand in for the old one."""
    contents = [each.contents for each in old.releases]
    templates = pod_templates([r for each in contents for r in each.written])
    images = {container.image for each in templates for container in each.containers}
    given = old.given.options.old_images
    if given and images and not any(each.matches(image) for each in given for image in images):
        raise UsageError(
            f"No workload of the old version has the image of --old-image {given[0].name}.",
            f"It has {', '.join(sorted(images))}.",
        )
