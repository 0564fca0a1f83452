"""The line that repeats a check, with no credential in it."""

import argparse
import json
import re
import shlex
from collections.abc import Iterator

from kindpull._charts.assignments import Assignment
from kindpull._check.options import Options
from kindpull._check.secret_choice import DEFAULT_NAME
from kindpull._host.settings import Settings
from kindpull._objects.sensitive import could_be_a_credential
from kindpull._objects.trees import format_key, walk

_HARMLESS_WORDS = ("", "Always", "IfNotPresent", "Never")


def command_line(
    options: Options, settings: Settings, typed: argparse.Namespace | None = None
) -> str:
    """A project's releases have namespaces of their own, so those are repeated as `typed`."""
    words = ["kindpull", "check", *map(str, options.paths)]
    for flag, value in _flags(options, settings, typed):
        words += [flag, value]
    switches = {
        "--as-is": options.as_is,
        "--rotate": options.rotate,
        "--explore": options.explore,
        "--predict": options.predict,
    }
    return shlex.join([*words, *(flag for flag, is_on in switches.items() if is_on)])


def _flags(
    options: Options, settings: Settings, typed: argparse.Namespace | None
) -> Iterator[tuple[str, str]]:
    yield from (("-f", str(file)) for file in options.values_files)
    harmless = {*_HARMLESS_WORDS, DEFAULT_NAME, *(secret.name for secret in options.secrets)}
    for each in options.assignments:
        yield each.flag, f"{format_key(each.path)}={_shown(each, harmless)}".removeprefix("=")
    if options.namespace != "default" or (typed and "namespace" in typed.given):
        yield "-n", options.namespace
    if options.release != "release":
        yield "--release", options.release
    secrets = typed.secret if typed else (f"{s.namespace}/{s.name}" for s in options.secrets)
    yield from (("--secret", each) for each in secrets)
    yield from (("--secret-key", format_key(path)) for path in options.secret_keys)
    yield from (("--public", glob) for glob in options.public)
    yield from (("--private", glob) for glob in options.private)
    yield from (("--node-credentials", glob) for glob in options.node_credentials)
    yield from (("--image", f"{image.name}={image.local}") for image in options.images)
    yield from (("--apply", str(path)) for path in options.apply)
    yield from (("--with", str(path)) for path in options.dependencies)
    yield from (("--node-label", "=".join(pair)) for pair in settings.node_label)
    yield from (("--node-resource", "=".join(pair)) for pair in settings.node_resource)
    if settings.node_preset:
        yield "--node-preset", settings.node_preset
    if "operator_wait" in settings.origins:
        yield "--operator-wait", f"{settings.operator_wait:g}"
    yield from (("--ignore", str(ignore)) for ignore in options.ignores)
    if options.baseline:
        yield "--baseline", str(options.baseline)
    if settings.kubernetes:
        yield "--kubernetes", settings.kubernetes
    if settings.node_image:
        yield "--node-image", settings.node_image
    if settings.node_binaries:
        yield "--node-binaries", str(settings.node_binaries)


def _shown(assignment: Assignment, harmless: set[str]) -> str:
    """Any other text could be a credential, whatever its key is called."""
    for path, value in walk(assignment.value, assignment.path):
        if isinstance(value, str) and value not in harmless:
            return "..."
        if type(value) in (int, float) and could_be_a_credential(path, value):
            return "..."
    if assignment.flag == "--set-json":
        return re.sub(r"(?<=\d)\.0\b", "", json.dumps(assignment.value))
    items = assignment.value if isinstance(assignment.value, list) else [assignment.value]
    words = ",".join(each if isinstance(each, str) else json.dumps(each) for each in items)
    return f"{{{words}}}" if items is assignment.value else words
