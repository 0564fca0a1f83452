"""Builds the graph of one input, by following each deploying object to the release behind it."""

import functools
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kindpull._charts.offline import OfflineCluster
from kindpull._charts.remote import downloads
from kindpull._charts.values import Values, load_values
from kindpull._config import parsers
from kindpull._config.options import Options
from kindpull._config.parsers import Variant
from kindpull._host.errors import UsageError
from kindpull._host.fence import Fence
from kindpull._host.git import top_of
from kindpull._host.memo import Memo
from kindpull._host.parallel import in_parallel
from kindpull._host.progress import ticker
from kindpull._objects.definitions import custom_kinds
from kindpull._objects.files import chart_at, kustomization_at
from kindpull._objects.resources import Resource
from kindpull._sources.clusters import repeated_workloads, split_into_clusters
from kindpull._sources.flux_order import without_stalled
from kindpull._sources.gaps import gap_of
from kindpull._sources.graph import Graph
from kindpull._sources.helm import bare_charts
from kindpull._sources.order import Order
from kindpull._sources.pull_secret_files import folders_of, pull_secrets_beneath
from kindpull._sources.reading import read_contents, source_of
from kindpull._sources.release import Contents, Release, Rendering
from kindpull._sources.source import NotFollowed

MAX_DEPTH = 20

_Kinds = frozenset[tuple[str, str]]
_ByName = Mapping[Hashable, Sequence[Resource]]


class Loader:
    """It remembers what it has read, so a variant renders only the releases that it changes."""

    def __init__(self, project: Path, offline: Callable[[Options], OfflineCluster]) -> None:
        self.project, self._offline = project, offline
        self.memo = Memo()
        self._top = top_of(project) or project
        self._pull_secrets = functools.cache(pull_secrets_beneath)
        self._read_once = functools.cache(self._read_paths)
        self._tick = ticker("releases read")
        self._by_name = functools.cache(_by_name)
        self._kinds = functools.cache(lambda contents: custom_kinds(contents.written).keys())

    def at(self, project: Path) -> "Loader":
        return self if project == self.project else Loader(project, self._offline)

    def fenced(self, options: Options) -> Options:
        """Let it read the repository, what was given, and what is fetched."""
        given = [*options.paths, *options.apply, *options.dependencies, *options.charts]
        given += (each for each in options.values_files if isinstance(each, Path))
        around = [at for each in given for at in _repository_of(each.resolve())]
        beyond = [each for each in around if not each.is_relative_to(self._top.resolve())]
        return replace(
            options, memo=self.memo, fence=Fence.around([self._top, downloads(), *beyond])
        )

    def load(self, options: Options) -> Graph:
        options = self.fenced(options)
        needed = list(dict.fromkeys(self._needed(options)))
        given = self._read(Release(options), needed)
        return self._graph(replace(given, bare_charts=bare_charts(options, given.contents)), needed)

    def vary(self, graph: Graph, release: Release, variant: Variant) -> tuple[Graph, list[Release]]:
        """Return the graph with one release changed, and the releases that this makes anew."""
        base = release if release.parent else graph.given
        changed = replace(base, variants=(*base.variants, variant)).with_options(
            values_files=(*base.options.values_files, *variant.files),
            assignments=(*base.options.assignments, *variant.switches),
        )
        if not release.parent:
            varied = self._graph(self._read(changed, graph.needed), graph.needed)
            return varied, list(varied.followed())
        changed = self._read(changed, [*graph.needed, *_earlier(release, Order(graph.releases))])
        others = [each for each in graph.releases if release not in each.lineage]
        releases = self._with_descendants([*others, changed], [changed], graph.needed)
        varied = replace(graph, releases=releases)
        return varied, [changed, *varied.followed(changed)]

    def _graph(self, given: Release, needed: Sequence[Release]) -> Graph:
        given = replace(given, error=next((r.error for r in needed if r.error), given.error))
        try:
            tops = [given] if given.error else self._split(given, [])
            releases = self._with_descendants(tops, tops, needed)
            if repeated := repeated_workloads(releases):  # they show more clusters
                tops = self._split(given, repeated)
                releases = self._with_descendants(tops, tops, needed)
            releases = without_stalled(releases)
        except UsageError as error:
            releases = [given := replace(given, error=error)]
        kustomizations = filter(None, map(kustomization_at, given.options.paths))
        folders = {folder for each in kustomizations for folder in folders_of(each)}
        if any(each.parent and each.is_followed for each in releases):
            folders = {self._top}
        in_files = [each for folder in sorted(folders) for each in self._pull_secrets(folder)]
        return Graph(given, releases, needed, in_files)

    def _needed(self, options: Options) -> Iterator[Release]:
        for each in {one: None for own in options.needed for one in _with_its_needs(own)}:
            yield self._read(Release(self.fenced(each)), [])

    def _split(self, given: Release, deployed: Sequence[Resource]) -> list[Release]:
        """Return one release for each cluster that the input's own objects go to."""
        contents = given.contents
        objects = [each for each in contents.written if each not in contents.applied]
        around = _Surroundings(self.project, [self._by_name(contents)])
        children = (self._follow(each, around) for each in _children(given))
        deploys = {
            r.holder: self._paths_of(r, around) for r in children if r.holder in objects if r.holder
        }
        has_values = bool(given.options.values_files or given.options.assignments)
        clusters = split_into_clusters(
            [*objects, *deployed], given.options.paths, deploys, self._top, has_values=has_values
        )
        if not deploys and len(clusters) < 2:
            return [given]
        part = given.with_options(may_be_empty=True)
        return [
            replace(part, contents=contents.only(set(own)), cluster=(number,))
            for number, own in enumerate(clusters or [()])
        ]

    def _paths_of(self, release: Release, around: "_Surroundings") -> Sequence[Path]:
        """A release with no paths of its own, as an ApplicationSet is, has its children's."""
        if release.options.paths or not release.is_followed:
            return release.options.paths
        children = (self._follow(each, around) for each in _children(self._read(release, [])))
        return [path for each in children for path in self._paths_of(each, around)]

    def _with_descendants(
        self, releases: Sequence[Release], parents: Sequence[Release], needed: Sequence[Release]
    ) -> list[Release]:
        """A chart may need values or definitions from another release, so charts are read last."""
        loaded, pending = list(releases), [each for one in parents for each in _children(one)]
        while pending:
            order, waiting = Order([*loaded, *pending]), set(pending)
            due = [each for each in pending if waiting.isdisjoint(order.just_before(each))]
            ranked = dict(self._ranked(due or pending, [*needed, *loaded]))
            first = min(rank for rank, _ in ranked.values())
            batch = {each: ready for each, (rank, ready) in ranked.items() if rank == first}
            reads = (
                functools.partial(self._read, ready, [*needed, *_earlier(each, order)])
                for each, ready in batch.items()
            )
            loaded += (read := in_parallel(reads))
            pending = [each for each in pending if each not in batch]
            pending += (each for one in read for each in _children(one))
        return loaded

    def _ranked(
        self, pending: Iterable[Release], loaded: Sequence[Release]
    ) -> Iterator[tuple[Release, tuple[tuple[bool, bool], Release]]]:
        """Follow each, and rank it by whether it is a chart and whether it missed an object."""
        clusters: dict[Hashable, dict[Hashable, list[Resource]]] = {}
        for release in loaded:
            own = clusters.setdefault(release.cluster, {})
            for key, found in self._by_name(release.contents).items():
                own.setdefault(key, []).extend(found)
        for each in pending:
            beside = [self._by_name(each.parent.contents)] if each.parent else []
            others = [clusters.get(each.cluster, {}), clusters.get((), {})]
            around = _Surroundings(self.project, [*beside, *others])
            ready = self._follow(each, around)
            is_chart = any(map(chart_at, ready.options.paths)) or not ready.is_followed
            yield each, ((is_chart, around.has_missed), ready)

    def _follow(self, release: Release, around: "_Surroundings") -> Release:
        assert release.holder
        holder, source = release.holder, source_of(release.holder)
        assert source
        try:
            if len(list(release.lineage)) > MAX_DEPTH:
                raise NotFollowed(f"releases deploy each other over {MAX_DEPTH} deep")
            found = source.follows[holder.group, holder.kind](release, holder, around)
            parsers.release_name(found.options.release)
            parsers.namespace(found.options.namespace)
        except (NotFollowed, UsageError, OSError) as error:
            return replace(release, gap=gap_of(error))
        return found

    def _read(self, release: Release, earlier: Sequence[Release]) -> Release:
        """`earlier` are the releases whose definitions are sure to be on the cluster."""
        if not release.is_followed:
            return release
        has_chart = any(map(chart_at, release.options.paths))
        served = frozenset(k for each in earlier if has_chart for k in self._kinds(each.contents))
        contents, error = self._read_once(_as_read(release.options), served, release.rendering)
        refusal = release.deployer.refusal_of(contents.manifests)
        return replace(release, contents=contents, error=error or refusal)

    def _read_paths(
        self, options: Options, served: _Kinds, rendering: Rendering
    ) -> tuple[Contents, UsageError | None]:
        values = Values()
        self._tick()
        try:
            values = load_values(options.values_files, options.assignments)
            return read_contents(options, values, self._offline(options), served, rendering), None
        except UsageError as error:
            return Contents(values), error  # its message may quote a value, which must be masked


@dataclass
class _Surroundings:
    project: Path
    indexes: Sequence[_ByName]
    has_missed: bool = False

    def named(self, kind: str, name: str) -> Sequence[Resource]:
        found = [each for index in self.indexes for each in index.get((kind, name), ())]
        self.has_missed |= not found
        return found

    def of_kind(self, kind: str) -> Sequence[Resource]:
        groups = (own for index in self.indexes for own in index.values() if own[0].kind == kind)
        found = [each for own in groups for each in own]
        self.has_missed |= not found
        return found


def _by_name(contents: Contents) -> _ByName:
    found: dict[Hashable, list[Resource]] = {}
    for each in (*contents.written, *contents.dependencies):
        found.setdefault((each.kind, each.name), []).append(each)
    return found


def _children(parent: Release) -> Iterator[Release]:
    """Yield a release for each deploying object, but not for one that leads to this parent."""
    above = [(each.holder.ref, each.holder.body) for each in parent.lineage if each.holder]
    near = (r.holder for r in parent.lineage if r.parent and r.parent.cluster == parent.cluster)
    same = {(each.ref, each.origin.file) for each in near if each}  # a build may have changed it
    for each in () if parent.error else filter(parent.deployer.applies, parent.contents.written):
        source = source_of(each)
        if (
            source
            and (each.ref, each.body) not in above
            and (each.ref, each.origin.file) not in same
        ):
            yield parent.child(each, source.depends_on(each))


def _repository_of(path: Path) -> Iterable[Path]:
    """Outside Git, the bases of a kustomization stand for its repository."""
    if top := top_of(path):
        return [top]
    return [path, *(folders_of(file) if (file := kustomization_at(path)) else ())]


def _as_read(options: Options) -> Options:
    """Leave out what has no bearing on reading, so that a search and its check share their work."""
    has_chart = any(map(chart_at, options.paths))
    return replace(
        options,
        name=Options.name,
        release=options.release if has_chart else Options.release,
        variants=(),
        unused=(),
    )


def _earlier(release: Release, order: Order) -> list[Release]:
    return [*list(release.lineage)[1:], *order.awaited_by(release)]


def _with_its_needs(options: Options) -> list[Options]:
    return [*(one for each in options.needed for one in _with_its_needs(each)), options]
