"""What to check: the paths on the command line, or each `[[release]]` of the project's file."""

import argparse
import contextlib
import glob
import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from kindpull._charts.chart import CHART_TESTING_VALUES
from kindpull._check.flags import read_assignments, read_flags, release_name
from kindpull._check.options import Options
from kindpull._check.passes import Variant
from kindpull._host.errors import UsageError
from kindpull._host.project_files import CHECK_KEYS, OWN_FILE, ProjectFile, refuse_unknown
from kindpull._host.settings import SETTING_KEYS, Settings, resolve_settings
from kindpull._objects.files import chart_at
from kindpull._objects.node_features import NodeFeatures

_RELEASE_KEYS = {"name": str, "paths": list, "release": str, "needs": list, **CHECK_KEYS}
_SETTINGS = ("timeout", "operator-wait", "node-label", "node-resource", "node-preset")
_ON_REGISTRIES = ("private", "public", "node-credentials")
_FOR_CHARTS = ("values", "variants", "set", "set-string", "set-json", "secret-key")
_PATHS = ("paths", "values", "apply", "with")


@dataclass(frozen=True)
class ReleaseSpec:
    name: str
    flags: argparse.Namespace
    options: Options
    settings: Settings
    variants: Sequence[Variant] = ()
    needs: Sequence["ReleaseSpec"] = ()
    not_run: Sequence[str] = field(default=())
    """The images that it would run, if this were no prediction."""
    own_private: Sequence[str] = ()
    """The `private` globs that were written for this release alone."""


def given_paths(
    arguments: argparse.Namespace, settings: Settings, files: Sequence[ProjectFile]
) -> ReleaseSpec:
    """They belong to no release, so once any glob is private, so is each release's own."""
    flags = _flags(arguments, on_registries(files))
    if flags.private:
        flags.private = list(dict.fromkeys((*flags.private, *private_in_releases(files))))
    options = read_flags(flags)
    return ReleaseSpec(
        options.release, flags, replace(options, may_be_empty=options.explore), settings
    )


def on_registries(files: Sequence[ProjectFile]) -> dict[str, list[str]]:
    """These keys hold for a check of given paths too, and for an audit."""
    return {key: value for key, value in _shared(files).items() if key in _ON_REGISTRIES}


def private_in_releases(files: Sequence[ProjectFile]) -> list[str]:
    if not (file := file_with_releases(files)):
        return []
    with _within(str(file.path)):
        tables = [_typed(each, {"private": list}, Path()) for each in file.table["release"]]
    return [glob for each in tables for glob in each.get("private", ())]


def file_with_releases(files: Sequence[ProjectFile]) -> ProjectFile | None:
    for file in files:
        listed = file.table.get("release", [])
        if not (isinstance(listed, list) and all(isinstance(each, dict) for each in listed)):
            raise UsageError(
                f"{file.path}: write each release under [[release]], with two brackets."
            )
        if listed:
            return file
    return None


def listing_file(files: Sequence[ProjectFile]) -> ProjectFile:
    if file := file_with_releases(files):
        return file
    raise UsageError(
        f"No PATH was given, and no {OWN_FILE} or [tool.kindpull] lists a [[release]].",
        "Name a chart or manifests, or run `kindpull init` at the repository's root.",
    )


def listed_releases(
    arguments: argparse.Namespace, files: Sequence[ProjectFile]
) -> list[ReleaseSpec]:
    file, shared = listing_file(files), _shared(files)
    specs, needs = [], []
    for number, table in enumerate(file.table["release"], 1):
        where = f"The release {table.get('name', number)!r} in {file.path}"
        own = _own_keys(table, file.path.parent, where)
        with _within(where):
            settings = resolve_settings(vars(arguments), release=ProjectFile(file.path, table))
            NodeFeatures.from_settings(settings)
            specs.append(_spec(arguments, shared, own, settings))
        needs.append(own.get("needs", []))
    for (name, namespace), count in Counter((s.name, s.options.namespace) for s in specs).items():
        if count > 1:
            raise UsageError(
                f"{file.path} has {count} releases named {name!r} in the namespace {namespace!r}.",
                f'Give each its own name. `release = "{name}"` keeps the one that Helm sees.',
            )
    return [_with_needs(n, specs, needs, file.path) for n in range(len(specs))]


def chosen(
    specs: Sequence[ReleaseSpec], name: str | None, shard: tuple[int, int]
) -> list[ReleaseSpec]:
    refuse_unknown(filter(None, [name]), [each.name for each in specs], "The project", "release")
    named = [each for each in specs if name in (None, each.name)]
    number, count = shard
    if number > len(named):
        raise UsageError(f"There are only {len(named)} releases for {count} shards.", "Use fewer.")
    return named[number - 1 :: count]


def is_predicted(arguments: argparse.Namespace, files: Sequence[ProjectFile]) -> bool:
    return bool(arguments.predict or (not arguments.paths and _shared(files).get("predict")))


def _shared(files: Sequence[ProjectFile]) -> dict[str, Any]:
    shared: dict[str, Any] = {}
    for file in reversed(files):
        with _within(str(file.path)):
            shared |= _typed(file.table, {**CHECK_KEYS, "predict": bool}, file.path.parent)
    return shared


def _own_keys(table: Mapping[str, Any], folder: Path, where: str) -> dict[str, Any]:
    for key in table.keys() & {*SETTING_KEYS, "predict"} - {*_SETTINGS, "name"}:
        raise UsageError(
            f"{where} sets {key}, and all releases share one cluster and one report.",
            "Move it above the first [[release]].",
        )
    refuse_unknown(table, [*_RELEASE_KEYS, *_SETTINGS], where, "key")
    for key in (each for each in ("name", "paths") if not table.get(each)):
        raise UsageError(f"{where} has no {key}.")
    with _within(where):
        return _typed(table, _RELEASE_KEYS, folder)


def _typed(table: Mapping[str, Any], types: Mapping[str, type], folder: Path) -> dict[str, Any]:
    """With its paths as they are reached from the working folder."""
    found = {key: value for key, value in table.items() if key in types}
    tables = [found.pop(key) for key in ("set", "set-json") if isinstance(found.get(key), dict)]
    for key, value in found.items():
        if types[key] is list:
            found[key] = [value] if isinstance(value, str) else value
        items = found[key] if isinstance(found[key], list) else ()
        if not isinstance(found[key], types[key]) or not all(isinstance(i, str) for i in items):
            wanted = {list: "a list of strings", str: "a string", bool: "true or false"}
            raise UsageError(f"{key} must be {wanted[types[key]]}.")
    if tables:
        found["set-json"] = [
            *found.get("set-json", ()),
            *(json.dumps(t, default=str) for t in tables),
        ]
    found |= {key: [_from(folder, each) for each in found[key]] for key in _PATHS if key in found}
    if "variants" in found:
        found["variants"] = [each for g in found["variants"] for each in _variants(folder, g, True)]
    if "baseline" in found:
        found["baseline"] = _from(folder, found["baseline"])
    if "image" in found:
        found["image"] = [_archive_from(folder, each) for each in found["image"]]
    return found


def _from(folder: Path, path: str) -> str:
    if path == "-":
        raise UsageError("A release cannot be read from standard input.")
    is_for_flags_to_refuse = not path or "://" in path
    return path if is_for_flags_to_refuse else os.path.relpath(folder / os.path.expanduser(path))  # noqa: PTH111


def _archive_from(folder: Path, image: str) -> str:
    name, _, local = image.partition("=")
    return (
        f"{name}={_from(folder, local)}" if local and os.access(folder / local, os.F_OK) else image
    )


def _variants(folder: Path, pattern: str, is_required: bool) -> list[Variant]:
    names = sorted(glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207 (it may have ..)
    if is_required and not names:
        raise UsageError(f"variants: {pattern} matches no file.")
    return [Variant(name, Path(os.path.relpath(folder / name))) for name in names]


def _spec(
    arguments: argparse.Namespace, shared: dict[str, Any], own: dict[str, Any], settings: Settings
) -> ReleaseSpec:
    charts = list(filter(None, (chart_at(Path(each)) for each in own["paths"])))
    flags = _flags(arguments, shared, own)
    if not charts:  # what is meant for every chart does not concern it
        vars(flags).update({key.replace("-", "_"): own.get(key, []) for key in _FOR_CHARTS})
    name = release_name(own["name"], "name")
    flags.paths, flags.release, not_run = own["paths"], own.get("release", name), []
    if flags.predict and not arguments.image:
        not_run, flags.image = [each.partition("=")[0] for each in flags.image], []
    usual = [each for chart in charts for each in _variants(chart, CHART_TESTING_VALUES, False)]
    is_unusual = own.get("values") or shared.get("variants") == []
    added = own.get("variants", [] if is_unusual else usual)
    variants = list({each.file: each for each in (*shared.get("variants", ()), *added)}.values())
    layers = (shared, own, vars(arguments)) if charts else (own,)
    assignments = tuple(chain(*map(read_assignments, layers)))  # a later layer wins, in any form
    options = replace(read_flags(flags), assignments=assignments, may_be_empty=True)
    variants, private = variants if charts else [], own.get("private", ())
    return ReleaseSpec(name, flags, options, settings, variants, (), not_run, private)


def _flags(arguments: argparse.Namespace, *tables: Mapping[str, Any]) -> argparse.Namespace:
    """Lists add up. Of anything else the last counts, and the command line comes last."""
    merged: dict[str, Any] = {}
    for key, value in (pair for table in tables for pair in table.items()):
        merged[key] = merged.get(key, []) + value if isinstance(value, list) else value
    flags = argparse.Namespace(**vars(arguments))
    for key in merged.keys() & {*CHECK_KEYS, "predict"} - {"variants"}:
        name = key.replace("-", "_")
        if isinstance(given := getattr(arguments, name), list):
            setattr(flags, name, merged[key] + given)
        elif name not in arguments.given:
            setattr(flags, name, merged[key])
    return flags


def _with_needs(
    place: int,
    specs: list[ReleaseSpec],
    needs: list[list[str]],
    file: Path,
    above: tuple[int, ...] = (),
) -> ReleaseSpec:
    if place in above:
        circle = " -> ".join(specs[n].name for n in (*above[above.index(place) :], place))
        raise UsageError(f"Releases in {file} need each other in a circle: {circle}.")
    refuse_unknown(needs[place], [each.name for each in specs], str(file), "release")
    places = [n for n, each in enumerate(specs) if each.name in needs[place]]
    return replace(
        specs[place], needs=[_with_needs(n, specs, needs, file, (*above, place)) for n in places]
    )


@contextlib.contextmanager
def _within(where: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{where}: {error.cause}", error.remedy) from None
