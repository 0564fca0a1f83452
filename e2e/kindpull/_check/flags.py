"""The command line to Options, and back to a line that repeats the check."""

import argparse
import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from kindpull._analysis.codes import Code, Ignore
from kindpull._charts.assignments import FLAGS, Assignment, parse_assignments, parse_key
from kindpull._check.options import Options, OwnImage
from kindpull._check.secret_choice import DEFAULT_NAME
from kindpull._host.errors import UsageError
from kindpull._host.settings import Settings
from kindpull._host.text import STANDARD_INPUT
from kindpull._objects.images import Reference
from kindpull._objects.node_credentials import parse_match_image
from kindpull._objects.pull_secrets import SecretName
from kindpull._objects.resources import DNS_LABEL, DNS_SUBDOMAIN
from kindpull._objects.sensitive import could_be_a_credential
from kindpull._objects.trees import format_key, walk

_HARMLESS_WORDS = ("", "Always", "IfNotPresent", "Never")


def read_flags(arguments: argparse.Namespace) -> Options:
    namespace = parse_namespace(arguments.namespace)
    given = (arguments.set_json, arguments.set, arguments.set_string)
    options = Options(
        paths=tuple(map(parse_path, arguments.paths)),
        namespace=namespace,
        release=release_name(arguments.release, "--release"),
        secrets=tuple(_secret(each, namespace) for each in arguments.secret),
        values_files=tuple(file for each in arguments.values for file in _values_files(each)),
        assignments=tuple(
            assignment
            for flag, written in zip(FLAGS, given, strict=True)
            for each in written
            for assignment in parse_assignments(flag, each)
        ),
        secret_keys=tuple(parse_key(each, "--secret-key") for each in arguments.secret_key),
        public=tuple(arguments.public),
        private=tuple(map(parse_private, arguments.private)),
        node_credentials=tuple(
            parse_match_image(each, "--node-credentials") for each in arguments.node_credentials
        ),
        images=tuple(map(_image, arguments.image)),
        apply=tuple(map(parse_path, arguments.apply)),
        dependencies=tuple(map(parse_path, getattr(arguments, "with"))),
        rotate=arguments.rotate,
        as_is=arguments.as_is,
        predict=arguments.predict,
        explore=arguments.explore,
        ignores=tuple(map(parse_ignore, arguments.ignore)),
        baseline=None if arguments.baseline is None else parse_path(arguments.baseline),
    )
    read = [*options.paths, *options.values_files, *options.apply, *options.dependencies]
    if read.count(STANDARD_INPUT) > 1:
        raise UsageError("Standard input can be read only once, and - is given more often.")
    if options.as_is and options.secret_keys:
        raise UsageError(
            "--secret-key sets a value, and --as-is sets none.", "Leave one of them out."
        )
    if options.predict and options.images:
        raise UsageError(
            "--image really runs a program, and --predict has no cluster to run it on.",
            "Leave one of them out.",
        )
    return options


def parse_namespace(text: str) -> str:
    return _name("--namespace", text, DNS_LABEL, 63)


def release_name(text: str, origin: str) -> str:
    return _name(origin, text, DNS_SUBDOMAIN, 53)


def parse_path(text: str) -> Path:
    if not text:
        raise UsageError("A path is empty.", "Is a shell variable unset?")
    if re.match(r"[a-z]+://", text):  # not quoted, since an address may hold a password
        raise UsageError(
            "kindpull reads files, and fetches nothing from an address.",
            "Download it first. For a chart, `helm pull` does that.",
        )
    return Path(text)


def _values_files(text: str) -> list[Path]:
    """Helm takes a list with commas."""
    return [parse_path(each) for each in ([text] if os.access(text, os.F_OK) else text.split(","))]


def _name(flag: str, text: str, pattern: str, longest: int) -> str:
    if len(text) > longest or not re.fullmatch(pattern, text):
        raise UsageError(
            f"{flag}: {text!r} is not a valid name.",
            f"Give up to {longest} lower-case letters, digits and inner dashes.",
        )
    return text


def parse_private(glob: str) -> str:
    """One that can match nothing would make every image public."""
    if not re.fullmatch(r"[\w.:/@*?!\[\]-]+", glob) or "://" in glob:
        raise UsageError(
            f"--private: {re.sub('(?s).*@', '...@', glob)!r} can match no image.",
            "Give a registry or a glob, such as registry.example.com/*, once for each.",
        )
    return glob


def _secret(text: str, default_namespace: str) -> SecretName:
    namespace, has_one, name = text.rpartition("/")
    namespace = _name("--secret", namespace, DNS_LABEL, 63) if has_one else default_namespace
    return SecretName(namespace, _name("--secret", name, DNS_SUBDOMAIN, 240))


def _image(text: str) -> OwnImage:
    name, _, local = text.partition("=")
    try:
        Reference.parse(name)
    except UsageError as error:
        raise UsageError(f"--image: {error.cause}", "Give REF, or REF=LOCAL.") from None
    return OwnImage(name, os.path.expanduser(local) or name)  # noqa: PTH111 (it may be no path)


def parse_ignore(text: str) -> Ignore:
    code, has_target, target = text.partition(":")
    if code not in tuple(Code):
        raise UsageError(
            f"--ignore: there is no finding {code!r}.", f"The codes are {', '.join(Code)}."
        )
    if has_target and not re.fullmatch(r"[^/]+/.+", target):
        raise UsageError(
            f"--ignore: {target!r} is not KIND/NAME.",
            "Give one such as Job/cleanup, or shop/Job/cleanup with its namespace.",
        )
    return Ignore(Code(code), target)


def command_line(options: Options, settings: Settings) -> str:
    words = ["kindpull", "check", *map(str, options.paths)]
    for flag, value in _flags(options, settings):
        words += [flag, value]
    switches = {
        "--as-is": options.as_is,
        "--rotate": options.rotate,
        "--explore": options.explore,
        "--predict": options.predict,
    }
    return shlex.join([*words, *(flag for flag, is_on in switches.items() if is_on)])


def _flags(options: Options, settings: Settings) -> Iterator[tuple[str, str]]:
    yield from (("-f", str(file)) for file in options.values_files)
    harmless = {*_HARMLESS_WORDS, DEFAULT_NAME, *(secret.name for secret in options.secrets)}
    for each in options.assignments:
        yield each.flag, f"{format_key(each.path)}={_shown(each, harmless)}".removeprefix("=")
    if options.namespace != "default":
        yield "-n", options.namespace
    if options.release != "release":
        yield "--release", options.release
    yield from (("--secret", f"{s.namespace}/{s.name}") for s in options.secrets)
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
