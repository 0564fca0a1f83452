"""What one `check` is asked for: the paths on its command line, or the project's releases."""

import os
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kindpull._config.option import Layer, command_line, declared, resolve
from kindpull._config.options import Options
from kindpull._config.parsers import GitRef, variants_matching
from kindpull._config.project_files import OWN_FILE, ProjectFile, project_files, release_tables
from kindpull._config.reproduce import reproduce_line
from kindpull._config.resolving import (
    AT_THE_TOP,
    IN_A_RELEASE,
    keys_of,
    narrowed,
    node_features,
    private_in_releases,
    settings_from,
    settings_layers,
    top_layers,
    unread_variables,
)
from kindpull._config.settings import Settings
from kindpull._host.errors import UsageError, blaming, refuse_unknown
from kindpull._host.text import STANDARD_INPUT
from kindpull._objects.files import chart_at

CHART_TESTING_VALUES = "ci/*-values.yaml"
_FOR_ANY_INPUT = [each.key for each in declared(Options) if not each.is_for_charts]
_OF_A_CLUSTER = [
    each
    for each in declared(Settings)
    if each.group == "operators" or each.key in ("keep", "node-image", "node-binaries")
]


@dataclass(frozen=True)
class CheckConfig:
    options: Options
    """The options of the command as a whole."""
    chosen: Sequence[Options]
    """The releases to check."""
    listed: Sequence[Options]
    """All the releases of the project. A check of given paths has none."""
    root: Path
    """The project's folder."""
    required_globs: Sequence[str]
    """The `private` globs that some image must match, or else they may be misspelt."""
    reproduce: str
    reproduce_any: str = ""
    """The line that repeats the command for one release, less its `--release`."""

    def reproduce_for(self, release: Options) -> str:
        if not self.listed:
            return self.reproduce
        return f"{self.reproduce_any} --release {shlex.quote(release.name)}"


def resolve_check(flags: Mapping[str, Any], settings: Settings) -> CheckConfig:
    files, typed = project_files(Path.cwd()), _typed(flags)
    if flags["paths"]:
        return _of_paths(typed, files, settings)
    if not (tables := release_tables(files)):
        raise UsageError(
            f"No PATH was given, and no {OWN_FILE} or [tool.kindpull] lists a [[release]].",
            "Name a chart or manifests, or run `kindpull check .` at the repository's root.",
        )
    return _of_project(typed, files, settings, tables)


def resolve_found(
    flags: Mapping[str, Any], settings: Settings, tables: Sequence[dict[str, object]]
) -> CheckConfig:
    """Return the check of what a search has found, as if a project's file listed it."""
    files, common = project_files(Path.cwd()), _of_a_search(flags)
    layers = [Layer(each | common, lambda option: option.key, Path.cwd()) for each in tables]
    return _of_project(_typed(flags), files, settings, layers)


def shared_options(flags: Mapping[str, Any], settings: Settings) -> Options:
    """Return the options that every release of a search has, whatever it holds."""
    shared = narrowed(top_layers(project_files(Path.cwd())), keys_of(Options, AT_THE_TOP))
    typed = _typed({**flags, "paths": None, "release": None})
    common = Layer(_of_a_search(flags), lambda option: option.key, Path.cwd())
    options = _options(narrowed([*shared, common, typed], _FOR_ANY_INPUT), settings)
    options = replace(options, is_of_a_project=True, may_be_empty=True)
    return _validated(_predicted(options, typed), is_whole=False)


def is_the_listed_project(paths: Sequence[Path]) -> bool:
    """Tell whether the only path is the folder of a file that lists releases."""
    listed = release_tables(project_files(Path.cwd()))
    return bool(listed) and [each.resolve() for each in paths] == [listed[0].folder]


def _typed(flags: Mapping[str, Any]) -> Layer:
    """`name` on the command line is the cluster's."""
    return command_line({key: value for key, value in flags.items() if key != "name"})


def _of_a_search(flags: Mapping[str, Any]) -> dict[str, object]:
    """A chart that is given as a PATH stands for a remote one of the same name."""
    charts = filter(None, (chart_at(Path(each)) for each in flags.get("paths", ())))
    return {"discovered": True, "charts": list(map(str, charts))}


def _of_paths(typed: Layer, files: Sequence[ProjectFile], settings: Settings) -> CheckConfig:
    shared = narrowed(top_layers(files), keys_of(Options, AT_THE_TOP))
    if not any(chart_at(Path(each)) for each in typed.values["paths"]):
        shared = narrowed(shared, _FOR_ANY_INPUT)
    options = _validated(_predicted(_options([*shared, typed], settings), typed))
    if options.shard != (1, 1):
        raise UsageError("--shard divides a project's releases.", "Leave it or the PATH out.")
    of_releases = private_in_releases(files)
    # A file that lists releases is held to its globs when those are checked.
    of_the_file = (*_options(shared, settings).private, *of_releases)
    required = [g for g in options.private if not (release_tables(files) and g in of_the_file)]
    options = replace(
        options,
        name=options.release,
        also_private=of_releases,
        may_be_empty=options.explore,
        discovered=False,
    )
    line = reproduce_line("check", options, typed, settings_layers(typed, files))
    return CheckConfig(options, [options], [], Path.cwd(), required, line)


def _of_project(
    typed: Layer, files: Sequence[ProjectFile], settings: Settings, tables: Sequence[Layer]
) -> CheckConfig:
    # A release that another deploys is checked through that one.
    name = typed.values.get("release") and typed.values["release"].partition("/")[0]
    for_all = replace(typed, values={**typed.values, "release": None, "paths": None})
    shared = narrowed(top_layers(files), keys_of(Options, AT_THE_TOP))
    options = _options([*shared, for_all], settings)
    _validated(replace(_options([for_all], settings), predict=options.predict), is_whole=False)
    listed = _with_needs([_release(each, shared, for_all, files) for each in tables])
    chosen = _chosen(listed, name, options.shard)
    if not any(chart_at(path) for each in chosen for path in each.paths) and options.shard == (
        1,
        1,
    ):
        for each in (e for e in declared(Options) if e.is_for_charts and typed.values.get(e.key)):
            raise UsageError(f"{each.flag} is for a chart, and no release has one.")
    if len(chosen) > 1 and any(isinstance(each, Path) for each in options.upgrade_from):
        raise UsageError(
            "A path is the old version of one release, and there are several.",
            "Give --upgrade-from git:REF, or choose one with --release.",
        )
    required = list(dict.fromkeys(glob for each in chosen for glob in each.private))
    layers = settings_layers(typed, files)
    whole = replace(for_all, values={**typed.values, "release": None, "shard": None})
    lines = (reproduce_line("check", options, each, layers) for each in (typed, whole))
    return CheckConfig(options, chosen, listed, tables[0].folder or Path(), required, *lines)


def _options(layers: Sequence[Layer], settings: Settings) -> Options:
    values, origins = resolve(Options, layers)
    if values.get("keep_failed") and origins.get("predict") != "--predict":
        values["predict"] = False  # the flag counts for more than a file
    return Options(**values, settings=settings)


def _predicted(options: Options, typed: Layer) -> Options:
    """A prediction passes over the images of a project's file, and has no use for a cluster."""
    unused = unread_variables(Options)
    if options.predict:
        unused += (each.flag for each in _OF_A_CLUSTER if typed.values.get(each.key) is not None)
    if not options.predict or typed.values.get("image") or typed.values.get("old-image"):
        return replace(options, unused=tuple(unused))
    not_run = options.images
    return replace(options, images=(), old_images=(), images_not_run=not_run, unused=tuple(unused))


def _validated(options: Options, *, is_whole: bool = True) -> Options:
    """Unless `is_whole`, these are only the flags, and a project's file may add to them."""
    node_features(options.settings)
    read = [*options.paths, *options.values_files, *options.apply, *options.dependencies]
    read += (each for each in options.upgrade_from if isinstance(each, Path))
    if read.count(STANDARD_INPUT) > 1:
        raise UsageError("Standard input can be read only once, and - is given more often.")
    for each in (each for each in options.charts if not os.access(each, os.F_OK)):
        raise UsageError(f"--charts: there is no folder {each}.")
    setting = {"--secret-key": options.secret_keys, "--find-keys": options.find_keys}
    flags = [flag for flag, is_given in setting.items() if is_given]
    if flags and options.as_is:
        raise UsageError(f"{flags[0]} sets a value, and --as-is sets none.", "Leave one out.")
    if len(flags) > 1:
        raise UsageError("--secret-key sets one key, and --find-keys sets all.", "Leave one out.")
    needing_a_cluster = {
        "--image really runs a program": options.images,
        "--old-image really runs a program": options.old_images,
        "--keep-failed leaves a pod": options.keep_failed,
    }
    for what in (what for what, given in needing_a_cluster.items() if given and options.predict):
        raise UsageError(
            f"{what}, and --predict has no cluster to run it on.", "Leave one of them out."
        )
    if options.keep_failed and options.write_baseline:
        raise UsageError("--write-baseline accepts every fault, so --keep-failed would keep none.")
    if is_whole:
        _require_a_whole_upgrade(options)
    return options


def _require_a_whole_upgrade(options: Options) -> None:
    old, is_in_git = options.upgrade_from, any(isinstance(e, GitRef) for e in options.upgrade_from)
    if options.old_images and not (old and options.images):
        raise UsageError("--old-image needs --upgrade-from, and the new version's --image.")
    if old and options.images and not options.old_images:
        raise UsageError(
            "With --image, --upgrade-from needs --old-image.",
            "Give the old operator's image. If it has not changed, give the same one.",
        )
    if len(old) > (1 if is_in_git else len(options.paths)):
        raise UsageError("--upgrade-from takes one git:REF, or at most one path for each PATH.")
    unreplaced = options.paths if is_in_git else options.paths[len(old) :]
    if old and STANDARD_INPUT in (*unreplaced, *options.values_files, *options.apply):
        raise UsageError("--upgrade-from reads its input twice, so give a file in place of -.")


def _release(
    table: Layer, shared: Sequence[Layer], typed: Layer, files: Sequence[ProjectFile]
) -> Options:
    where = f"The release {table.values.get('name', '')!r}"
    _refuse_misplaced_keys(table, where)
    settings = settings_from(settings_layers(typed, files, table))
    own = _options([table], settings)
    charts = list(filter(None, map(chart_at, own.paths)))
    if not charts:  # what is meant for every chart does not concern it
        *shared, typed = narrowed([*shared, typed], _FOR_ANY_INPUT)
    options = _options([*shared, table, typed], settings)
    variants = list(options.variants)
    has_none = any(each.values.get("variants") == [] for each in shared)
    if not (own.values_files or "variants" in table.values or has_none):
        variants += (v for each in charts for v in variants_matching(CHART_TESTING_VALUES, each))
    options = replace(
        options,
        release=options.release if "release" in table.values else options.name,
        variants=tuple({each.files: each for each in variants}.values()) if charts else (),
        own_private=own.private,
        is_of_a_project=True,
        may_be_empty=True,
    )
    with blaming(where):
        return _validated(_predicted(options, typed))


def _refuse_misplaced_keys(table: Layer, where: str) -> None:
    known = [*keys_of(Options, IN_A_RELEASE), *keys_of(Settings, IN_A_RELEASE)]
    of_the_top = {*keys_of(Options, AT_THE_TOP), *keys_of(Settings, AT_THE_TOP)}
    for key in table.values.keys() & of_the_top - {*known}:
        raise UsageError(
            f"{where} sets {key}, and all releases share one cluster and one report.",
            "Move it above the first [[release]].",
        )
    refuse_unknown(table.values, known, where, "key")
    for key in (each for each in ("name", "paths") if not table.values.get(each)):
        raise UsageError(f"{where} has no {key}.")


def _with_needs(releases: Sequence[Options]) -> list[Options]:
    for (name, namespace), count in Counter((r.name, r.namespace) for r in releases).items():
        if count > 1:
            raise UsageError(
                f"The project has {count} releases named {name!r} in the namespace {namespace!r}.",
                f'Give each its own name. `release = "{name}"` keeps the one that Helm sees.',
            )

    def with_needs(release: Options, above: Sequence[Options]) -> Options:
        if release in above:
            circle = " -> ".join(each.name for each in (*above[above.index(release) :], release))
            raise UsageError(f"The project's releases need each other in a circle: {circle}.")
        refuse_unknown(release.needs, [each.name for each in releases], "The project", "release")
        needed = (each for each in releases if each.name in release.needs)
        return replace(release, needed=tuple(with_needs(e, [*above, release]) for e in needed))

    return [with_needs(each, []) if each.needs else each for each in releases]


def _chosen(listed: Sequence[Options], name: str | None, shard: tuple[int, int]) -> list[Options]:
    wanted = [] if name is None else [name]
    refuse_unknown(wanted, [each.name for each in listed], "The project", "release")
    named = [each for each in listed if name in (None, each.name)]
    number, count = shard
    if number > len(named):
        raise UsageError(f"There are only {len(named)} releases for {count} shards.", "Use fewer.")
    return named[number - 1 :: count]
