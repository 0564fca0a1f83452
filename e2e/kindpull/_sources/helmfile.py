"""A helmfile as a source of releases. Each is read as an object, and then followed."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kindpull._charts.remote import RemoteChart, supply
from kindpull._config.options import Options
from kindpull._host.errors import UsageError
from kindpull._host.text import read_text
from kindpull._objects.files import chart_at, helmfile_at, kustomization_at
from kindpull._objects.resources import Origin, Ref, Resource, is_dns_label, stub
from kindpull._sources import kustomize
from kindpull._sources.helmfile_paths import files_of
from kindpull._sources.helmfile_releases import DEFAULT, Listed, releases_of
from kindpull._sources.helmfile_withheld import refuse_if_it_matters
from kindpull._sources.release import Contents, Release, Rendering
from kindpull._sources.release_names import as_name
from kindpull._sources.source import NotFollowed, Source, Surroundings

_GROUP, _KIND = "helmfile.kindpull", "Helmfile"


@dataclass(frozen=True, eq=False)
class _Holder(Resource):
    """Its values stay out of its body, so they are not taken for objects of the cluster."""

    listed: Listed
    needs: tuple[Ref, ...]


def _read(path: Path, options: Options) -> Contents:
    found = releases_of(path, options)
    problems = [each.problem for each in found if not each.is_a_release]
    if len(problems) == len(found) and problems and isinstance(problems[0], UsageError):
        raise problems[0]
    refs = list(_refs(found, options.namespace))
    holders = []
    for each, ref in zip(found, refs, strict=True):
        # They all lie in one place, so that nested folders are not taken for clusters.
        entry = Origin(str(each.file), files_of(path)[0].absolute())
        origin = Origin(entry.label, each.file.absolute(), _line_of(each), built_by=entry)
        needs = tuple(at for other, at in zip(found, refs, strict=True) if _needs(each, other))
        body = stub(f"{_GROUP}/v1", _KIND, ref.name, ref.namespace)
        holders.append(_Holder(body, origin, ref.namespace, each, needs))
    return Contents(manifests=holders)


def _line_of(release: Listed) -> int:
    """Return the line that names it, or else the first."""
    named = re.compile(rf"^[\s{{-]*name: *[\"']?{re.escape(release.name)}(?![\w.-])")
    with contextlib.suppress(UsageError):
        lines = read_text(release.file).split("\n") if release.is_a_release else []
        start = next((n for n, each in enumerate(lines) if each.startswith("releases:")), 0)
        return next((n for n, each in enumerate(lines, 1) if n > start and named.match(each)), 1)
    return 1


def _refs(found: Sequence[Listed], default_namespace: str) -> Iterator[Ref]:
    """Name each `[ENVIRONMENT.]NAME`. Namesakes in one namespace are numbered."""
    seen: Counter[Ref] = Counter()
    for each in found:
        name = each.name if each.environment == DEFAULT else f"{each.environment}.{each.name}"
        namespace = each.namespace if is_dns_label(each.namespace) else default_namespace
        ref = Ref(_KIND, namespace, ".".join(as_name([word]) for word in name.split(".")))
        seen[ref] += 1
        yield replace(ref, name=f"{name}.{seen[ref]}") if seen[ref] > 1 else ref


def _needs(release: Listed, other: Listed) -> bool:
    own = f"/{other.context}/{other.namespace}/{other.name}"
    is_near = (release.environment, release.context) == (other.environment, other.context)
    return is_near and other is not release and any(own.endswith(f"/{n}") for n in release.needs)


def _follow(release: Release, holder: Resource, _: Surroundings) -> Release:
    if not isinstance(holder, _Holder):
        raise NotFollowed("it does not come from a helmfile")
    listed, chart = holder.listed, holder.listed.chart
    if listed.problem:
        raise listed.problem
    release = release.sent_to("" if listed.environment == DEFAULT else listed.environment)
    release = replace(release.sent_to(listed.context), awaits_pods=listed.waits)
    if isinstance(chart, RemoteChart):
        release, chart = replace(release, remote_charts=(chart,)), supply(chart, release.options)
    namespace = listed.namespace or holder.namespace
    release = release.followed_to([chart], release=listed.name, namespace=namespace)
    if not (found := chart_at(chart)):
        return _of_a_folder(release, chart, listed)
    release = release.with_options(values_files=listed.values, assignments=listed.assignments)
    refuse_if_it_matters(found, release.options)
    return release


def _of_a_folder(release: Release, folder: Path, listed: Listed) -> Release:
    """helmfile makes a chart of a kustomization or of manifests. Values reach only templates."""
    if kustomization_at(folder):
        if listed.values or listed.assignments:
            raise NotFollowed("kindpull does not apply values to its kustomization")
        return replace(
            release, rendering=Rendering(_in_its_namespace if listed.namespace else None)
        )
    if helmfile_at(folder) or any(folder.rglob("*.gotmpl")):
        raise NotFollowed(f"kindpull does not render the templates in {folder}")
    return release


def _in_its_namespace(options: Options) -> Contents:
    file = kustomization_at(options.paths[0])
    assert file
    return kustomize.build(file, options, lambda own: own | {"namespace": options.namespace})


SOURCE = Source(
    finds=helmfile_at,
    reads=_read,
    follows={(_GROUP, _KIND): _follow},
    depends_on=lambda holder: holder.needs if isinstance(holder, _Holder) else (),
)
