"""Finds the settings, and the options of an audit, in the command line and the project's files."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kindpull._config.option import Layer, Scope, command_line, declared, environment, resolve
from kindpull._config.options import AuditOptions, CommonOptions, Options
from kindpull._config.programs import refuse_own_programs
from kindpull._config.project_files import ProjectFile, project_files, release_tables
from kindpull._config.reproduce import reproduce_line
from kindpull._config.settings import Settings
from kindpull._host.errors import UsageError, refuse_unknown
from kindpull._objects.node_features import NodeFeatures

AT_THE_TOP = (Scope.TOP, Scope.TOP_OR_RELEASE)
IN_A_RELEASE = (Scope.RELEASE, Scope.TOP_OR_RELEASE)
_OF_AN_AUDIT = ("private", "public", "node-credentials", "online")
"""The keys of a project's file that hold for an audit too. The others are about its releases."""


def keys_of(holder: type, scopes: Collection[Scope]) -> list[str]:
    return [each.key for each in declared(holder) if each.scope in scopes]


def narrowed(layers: Iterable[Layer], keys: Collection[str]) -> list[Layer]:
    return [
        replace(each, values={key: each.values[key] for key in keys if key in each.values})
        for each in layers
    ]


def top_layers(files: Sequence[ProjectFile]) -> list[Layer]:
    """Return what each file sets above its first release, the nearest file last."""
    known = [*keys_of(Settings, AT_THE_TOP), *keys_of(Options, AT_THE_TOP), "release"]
    for file in files:
        refuse_unknown(file.table, known, str(file.path), "setting")
        refuse_own_programs(file)
    layers: list[Layer] = []
    for file in files:  # a key of the nearer file takes the place of the other's
        taken = {key for each in layers for key in each.values}
        layers.insert(0, file.layer({k: v for k, v in file.table.items() if k not in taken}))
    return layers


def settings_layers(
    typed: Layer, files: Sequence[ProjectFile], release: Layer | None = None
) -> list[Layer]:
    own = narrowed([release], keys_of(Settings, IN_A_RELEASE)) if release else []
    return [*top_layers(files), *own, environment(Settings), typed]


def settings_from(layers: Sequence[Layer]) -> Settings:
    values, origins = resolve(Settings, layers)
    return Settings(**values, origins=origins)


def resolve_settings(
    flags: Mapping[str, Any],
    folder: Path | None = None,
    spelling: Mapping[str, str] | None = None,
    *,
    only: Collection[str] | None = None,
) -> Settings:
    """Take each setting from its flag, then its variable, then a project's file.

    `flags` may hold None and unrelated keys, and both are passed over.
    """
    layers = settings_layers(command_line(flags, spelling), project_files(folder or Path.cwd()))
    return settings_from(narrowed(layers, only) if only else layers)


def node_features(settings: Settings) -> NodeFeatures:
    labels, resources = dict(settings.node_label), dict(settings.node_resource)
    return NodeFeatures.of(labels, resources, settings.node_preset)


def unread_variables(holder: type) -> list[str]:
    """Return the variables that are set, and are named after an option which has none."""
    own = {each.variable for each in declared(Settings)}
    names = (each.variable for each in declared(holder) if each.help and each.variable not in own)
    return [
        f"{each}, which is read only as a flag or a key" for each in names if os.environ.get(each)
    ]


def private_in_releases(files: Sequence[ProjectFile]) -> tuple[str, ...]:
    layers = narrowed(release_tables(files), ["private"])
    globs: tuple[str, ...] = resolve(CommonOptions, layers)[0].get("private", ())
    return globs


def resolve_audit(flags: Mapping[str, Any], settings: Settings) -> tuple[AuditOptions, str]:
    """Return the options of an audit, and the line that repeats it."""
    files, typed = project_files(Path.cwd()), command_line(flags)
    values, _ = resolve(AuditOptions, [*narrowed(top_layers(files), _OF_AN_AUDIT), typed])
    values |= {key: tuple(dict.fromkeys(values.get(key, ()))) for key in ("dumps", "namespaces")}
    not_taken = [each for each in declared(AuditOptions) if each.key not in _OF_AN_AUDIT]
    unused = [at.origin(o) for at in top_layers(files) for o in not_taken if o.key in at.values]
    options = AuditOptions(
        **values,
        settings=settings,
        also_private=private_in_releases(files),
        unused=(*unused, *unread_variables(AuditOptions)),
    )
    if options.dumps and (options.kubeconfig or options.context or options.read_secrets):
        raise UsageError(
            "--from reads no cluster, so it takes no --kubeconfig, --context or --read-secrets.",
            "Any Secrets in the dump are used.",
        )
    return options, reproduce_line("audit", options, typed, settings_layers(typed, files))
