"""The command line to Options."""

import argparse
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kindpull._analysis.codes import Code, Ignore
from kindpull._charts.assignments import FLAGS, Assignment, parse_assignments, parse_key
from kindpull._charts.chart import LONGEST_RELEASE_NAME
from kindpull._check.options import Options, OwnImage
from kindpull._host.errors import UsageError
from kindpull._host.text import STANDARD_INPUT
from kindpull._objects.images import Reference
from kindpull._objects.node_credentials import parse_match_image
from kindpull._objects.pull_secrets import SecretName
from kindpull._objects.resources import DNS_LABEL, DNS_SUBDOMAIN


def read_flags(arguments: argparse.Namespace) -> Options:
    namespace = parse_namespace(arguments.namespace)
    options = Options(
        paths=tuple(map(parse_path, arguments.paths)),
        namespace=namespace,
        release=release_name(arguments.release, "--release"),
        secrets=tuple(_secret(each, namespace) for each in arguments.secret),
        values_files=tuple(file for each in arguments.values for file in _values_files(each)),
        assignments=read_assignments(vars(arguments)),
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


def read_assignments(given: Mapping[str, Any]) -> tuple[Assignment, ...]:
    """In Helm's order, from a command line's arguments or from a table of the project's file."""
    written = {f"--{key.replace('_', '-')}": value for key, value in given.items()}
    return tuple(
        assignment
        for flag in FLAGS
        for each in written.get(flag, ())
        for assignment in parse_assignments(flag, each)
    )


def parse_namespace(text: str) -> str:
    return _name("--namespace", text, DNS_LABEL, 63)


def release_name(text: str, origin: str) -> str:
    return _name(origin, text, DNS_SUBDOMAIN, LONGEST_RELEASE_NAME)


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
