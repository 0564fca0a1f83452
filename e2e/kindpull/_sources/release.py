"""A release, and the objects that were read for it."""

import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from kindpull._charts.offline import OfflineCluster
from kindpull._charts.remote import RemoteChart
from kindpull._charts.render import PostRender, Renderer, is_from_crds_folder
from kindpull._charts.templates import uses_lookup
from kindpull._charts.values import Values
from kindpull._config.options import Options
from kindpull._config.parsers import Variant
from kindpull._host.errors import UsageError
from kindpull._objects.files import chart_at
from kindpull._objects.inventory import Inventory
from kindpull._objects.provided import with_what_controllers_make
from kindpull._objects.resources import Ref, Resource
from kindpull._sources.deployer import BY_HAND, Deployer
from kindpull._sources.gaps import NOT_GIVEN, Gap, Reason

_OF_REMOTE_INPUT = (Reason.NOT_HERE, Reason.NOT_FETCHED)


@dataclass(frozen=True, eq=False)
class Contents:
    """What the paths of a release hold."""

    values: Values = field(default_factory=Values)
    charts: Sequence[Renderer] = ()
    drafts: Mapping[Path, Sequence[Resource]] = field(default_factory=dict)
    """How each chart renders with no cluster. A chart that needs one is missing here."""
    manifests: Sequence[Resource] = ()
    applied: Sequence[Resource] = ()
    """The objects of `--apply`."""
    dependencies: Sequence[Resource] = ()
    """Objects that are installed first, and are not judged."""
    passed_over: Sequence[Path] = ()

    @functools.cached_property
    def written(self) -> list[Resource]:
        """The release's own objects, as they are written or rendered."""
        rendered = (each for draft in self.drafts.values() for each in draft)
        return [*rendered, *self.manifests, *self.applied]

    @functools.cached_property
    def resources(self) -> list[Resource]:
        """The written objects, and the Secrets and ServiceAccounts that controllers make."""
        return with_what_controllers_make(self.written)

    @functools.cached_property
    def inventory(self) -> Inventory:
        return Inventory(self.resources, self.dependencies)

    @property
    def is_final(self) -> bool:
        """Whether every chart has rendered, and none can look up anything that would change it."""
        charts = [each.chart for each in self.charts]
        return all(each.path in self.drafts and not uses_lookup(each) for each in charts)

    @property
    def definitions(self) -> list[Resource]:
        """The charts' `crds/` folders. A chart that does not render yet may be looking for them."""
        return [
            each
            for chart in self.charts
            for each in self.drafts.get(chart.chart.path) or chart.definitions()
            if is_from_crds_folder(each)
        ]

    def only(self, kept: Collection[Resource]) -> Self:
        """Leave out the other manifests, and each chart that rendered none of these objects."""
        dropped = {at for at, own in self.drafts.items() if own and not any(r in kept for r in own)}
        return replace(
            self,
            charts=[each for each in self.charts if each.chart.path not in dropped],
            drafts={at: own for at, own in self.drafts.items() if at not in dropped},
            manifests=[each for each in self.manifests if each in kept],
        )


Build = Callable[[Options], Contents]
"""Reads a release's paths in its controller's way. Equal builds are run once."""
Read = Callable[[Options, OfflineCluster, "Rendering"], Contents]
"""Reads paths with the name, namespace and values that the options give."""


@dataclass(frozen=True)
class Rendering:
    """What a controller does to a release beyond reading its paths."""

    build: Build | None = None
    """It takes the place of reading each path that is not a chart."""
    post_render: PostRender | None = None
    combine: Callable[[Options, OfflineCluster, Read], Contents] | None = None
    """It takes the place of all reading, for a release whose parts have options of their own."""


@dataclass(frozen=True, eq=False)
class Release:
    """One thing that is installed as a whole: what the user named, or what an object deploys."""

    options: Options
    contents: Contents = field(default_factory=Contents)
    cluster: tuple[int | str, ...] = ()
    """Releases that have the same value here go to the same cluster."""
    variants: tuple[Variant, ...] = ()
    """The variants of its parents and of itself that bring this form of it about."""
    error: UsageError | None = None
    """Why it cannot be read."""
    bare_charts: frozenset[Path] = frozenset()
    """Its charts that were given with no values, and neither make nor list a pull secret."""

    parent: "Release | None" = None
    holder: Resource | None = None
    """The object of its parent that deploys it, such as a HelmRelease."""
    deployer: Deployer = BY_HAND
    rendering: Rendering = field(default_factory=Rendering)
    remote_charts: tuple[RemoteChart, ...] = ()
    """What its holder asks for. Its paths have the charts that were supplied for these."""
    depends_on: tuple[Ref, ...] = ()
    awaits_pods: bool = True
    """It counts as ready only once its pods are."""
    value_holders: tuple[Resource, ...] = ()
    """The ConfigMaps and Secrets that its values come from."""
    is_followed: bool = True
    """It has been found in the repository, and can be rendered as its controller would."""
    gap: Gap = NOT_GIVEN
    """Why it is not followed, if it is not."""

    @property
    def is_found(self) -> bool:
        """The user did not name it, so it is no error if it does not render."""
        return bool(self.parent) or self.options.discovered

    @property
    def may_hold_more(self) -> bool:
        """It may deploy files of the repository that have not been read."""
        is_remote = self.gap is NOT_GIVEN or self.gap.reason in _OF_REMOTE_INPUT
        return bool(self.error) or not (self.is_followed or is_remote)

    @property
    def looks_for_switches(self) -> bool:
        """What a remote chart leaves switched off is of interest only to `--explore`."""
        return self.options.explore or not self.remote_charts

    @property
    def sets_keys(self) -> bool:
        return any(self.sets_keys_of(each.chart.path) for each in self.contents.charts)

    def sets_keys_of(self, chart: Path) -> bool:
        """Tell whether kindpull puts a secret into a chart's values. It sets nothing else."""
        return chart in self.bare_charts or self.options.find_keys or bool(self.options.secret_keys)

    @property
    def has_a_namespace(self) -> bool:
        """A folder that Flux deploys has none: each of its objects names its own."""
        return bool(not self.parent or self.contents.charts or self.deployer.is_argo_cd)

    @property
    def variant(self) -> str:
        return " and ".join(each.label for each in self.variants)

    @property
    def is_switched_on(self) -> bool:
        return any(each.switches for each in self.variants)

    @property
    def lineage(self) -> Iterator["Release"]:
        """This release, and then each of its parents."""
        yield self
        yield from self.parent.lineage if self.parent else ()

    def child(self, holder: Resource, depends_on: Sequence[Ref]) -> "Release":
        """Return what an object deploys, with this release's flags and none of its input."""
        given = filter(None, map(chart_at, () if self.parent else self.options.paths))
        options = replace(
            self.options,
            charts=(*self.options.charts, *(c for c in given if c != holder.origin.chart)),
            paths=(),
            release=Options.release,
            namespace=Options.namespace,
            values_files=(),
            assignments=(),
            secret_keys=(),
            find_keys=False,
            apply=(),
            variants=(),
            images_not_run=(),
            may_be_empty=True,
        )
        return Release(
            options,
            cluster=self.cluster,
            variants=self.variants,
            parent=self,
            holder=holder,
            depends_on=tuple(depends_on),
            is_followed=False,
        )

    def with_options(self, **changes: Any) -> Self:
        return replace(self, options=replace(self.options, **changes))

    def followed_to(self, paths: Iterable[Path], **options: Any) -> Self:
        return replace(self, is_followed=True).with_options(paths=tuple(paths), **options)

    def sent_to(self, destination: str) -> Self:
        """Move it to another cluster, unless the destination is empty."""
        if not destination:
            return self
        return replace(self, cluster=(*self.cluster, destination)).with_options(needed=())
