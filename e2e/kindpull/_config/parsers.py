"""Turns what a user typed into an option's value. The caller says where a bad one came from."""

import glob
import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kindpull._config.assignments import Assignment, parse_assignments
from kindpull._config.option import strings_in
from kindpull._host.errors import UsageError
from kindpull._objects.images import Reference, has_tag, parsed
from kindpull._objects.pull_secrets import SecretName
from kindpull._objects.resources import DNS_LABEL, DNS_SUBDOMAIN

LONGEST_RELEASE_NAME = 53
STANDARD_OUTPUT = Path("-")


@dataclass(frozen=True)
class OwnImage:
    """An image that `--image` says to run for real."""

    name: str
    """As the input writes it. With no tag it stands for every tag of its repository."""
    local: str
    """An image in the local Docker engine, or an archive."""

    def matches(self, name: str) -> bool:
        wanted, image = Reference.parse(self.name), parsed(name)
        if image is None or wanted.repository != image.repository:
            return False
        if wanted.digest:
            return wanted.digest == image.digest
        return not has_tag(self.name) or wanted.tag == image.tag


@dataclass(frozen=True)
class GitRef:
    name: str

    def __str__(self) -> str:
        return f"git:{self.name}"


@dataclass(frozen=True)
class Variant:
    """More values for a release: a values file, or the switches that `--explore` has found."""

    label: str
    files: tuple[Path, ...] = ()
    switches: tuple[Assignment, ...] = ()


def matching(pattern: str, wanted: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise UsageError(f"{text!r} is not valid.", f"Give {wanted}.")
        return text

    return parse


def switch(text: str) -> bool:
    return matching(r"true|false|yes|no|1|0", "true or false")(text.lower()) in ("true", "yes", "1")


def version(text: str) -> str:
    return matching(r"v?1\.\d+(\.\d+)?", "a Kubernetes version such as 1.34.3")(text).lstrip("v")


def duration(text: str) -> float:
    matching(r"(?=.*[1-9])\d{1,6}(\.\d+)?[sm]?", "a time above zero, such as 90, 90s or 2m")(text)
    return float(text.rstrip("sm")) * (60 if text.endswith("m") else 1)


def pairs(text: str) -> list[tuple[str, str]]:
    written = [each.strip() for each in text.split(",")] if text else []
    parts = (matching(r"[^=]+=.*", "KEY=VALUE")(each).partition("=") for each in written)
    return [(key, value) for key, _, value in parts]


def shard(text: str) -> tuple[int, int]:
    if (found := re.fullmatch(r"([0-9]+)/([0-9]+)", text)) and 1 <= int(found[1]) <= int(found[2]):
        return int(found[1]), int(found[2])
    raise UsageError(f"{text!r} is not I/N with I from 1 to N, such as 1/3")


def filled(text: str) -> str:
    if not text:
        raise UsageError("it is empty.", "Is a shell variable unset?")
    return text


def absolute_path(text: str) -> Path:
    try:
        return STANDARD_OUTPUT if text == "-" else Path(text).expanduser().absolute()
    except RuntimeError:
        raise UsageError(f"There is no such user's home as {text!r} begins with.") from None


def input_path(text: str) -> Path:
    if re.match(r"[a-z]+://", text):  # not quoted, since an address may hold a password
        raise UsageError(
            "kindpull reads files, and fetches nothing from an address.",
            "Download it first. For a chart, `helm pull` does that.",
        )
    return Path(filled(text))


def old_version(text: str) -> Path | GitRef:
    if text.startswith("git:") and not text.startswith("git://"):
        return GitRef(filled(text.removeprefix("git:")))
    return input_path(text)


def output_file(text: str) -> Path:
    if filled(text) == "-":
        raise UsageError("it needs the name of a file.")
    return Path(text)


def values_files(text: str) -> list[Path]:
    """Split a list with commas, as Helm does, unless a file has that very name."""
    return [input_path(each) for each in ([text] if os.access(text, os.F_OK) else text.split(","))]


def namespace(text: str) -> str:
    return _name(text, DNS_LABEL, 63)


def release_name(text: str) -> str:
    return _name(text, DNS_SUBDOMAIN, LONGEST_RELEASE_NAME)


def secret(text: str) -> SecretName:
    """The namespace stays empty if none is given."""
    before, has_namespace, name = text.rpartition("/")
    return SecretName(namespace(before) if has_namespace else "", _name(name, DNS_SUBDOMAIN, 240))


def image_glob(text: str) -> str:
    """Refuse a glob that can match nothing. Under `--private` it would make every image public."""
    if not re.fullmatch(r"[\w.:/@*?!\[\]-]+", text) or "://" in text:
        raise UsageError(
            f"{re.sub('(?s).*@', '...@', text)!r} can match no image.",
            "Give a registry or a glob, such as registry.example.com/*, once for each.",
        )
    if re.search(r"[*?][^/:@]*:(?![*]$|[0-9]+/?$)[^/]*$", text):
        raise UsageError(
            f"{text!r} picks images by their tag, and a login opens a whole repository.",
            "Leave the tag out.",
        )
    return text


def own_image(text: str) -> OwnImage:
    name, _, local = text.partition("=")
    try:
        Reference.parse(name)
    except UsageError as error:
        raise UsageError(error.cause, "Give REF, or REF=LOCAL.") from None
    return OwnImage(name, os.path.expanduser(local) or name)  # noqa: PTH111 (it may be no path)


def _name(text: str, pattern: str, longest: int) -> str:
    if len(text) > longest or not re.fullmatch(pattern, text):
        raise UsageError(
            f"{text!r} is not a valid name.",
            f"Give up to {longest} lower-case letters, digits and inner dashes.",
        )
    return text


def toml_as_text(value: Any, _folder: Path) -> list[str]:
    """Spell a number, a list or a table as a variable would."""
    if isinstance(value, dict):
        value = [f"{k}={str(v).lower() if isinstance(v, bool) else v}" for k, v in value.items()]
    return list(map(str, value)) if isinstance(value, list) else [str(value)]


def toml_paths(value: Any, folder: Path) -> list[str]:
    return [_from(folder, each) for each in strings_in(value)]


def toml_old_versions(value: Any, folder: Path) -> list[str]:
    return [e if e.startswith("git:") else _from(folder, e) for e in strings_in(value)]


def toml_path(value: Any, folder: Path) -> list[str]:
    if not isinstance(value, str):
        raise UsageError("it must be a string.")
    return [_from(folder, value)]


def toml_assignments(value: Any, _folder: Path) -> list[Any]:
    """A table stands for one JSON object, which is merged into the values."""
    if isinstance(value, dict):
        return list(parse_assignments("--set-json", json.dumps(value, default=str)))
    return strings_in(value)


def toml_images(value: Any, folder: Path) -> list[str]:
    """An archive's path counts from the file."""
    split = (each.partition("=") for each in strings_in(value))
    return [
        name + sign + (_from(folder, at) if at and os.access(folder / at, os.F_OK) else at)
        for name, sign, at in split
    ]


def toml_variants(value: Any, folder: Path) -> list[Variant]:
    found = []
    for pattern in strings_in(value):
        if not (own := list(variants_matching(pattern, folder))):
            raise UsageError(f"{pattern} matches no file.")
        found += own
    return found


def variants_matching(pattern: str, folder: Path) -> Iterator[Variant]:
    for name in sorted(glob.glob(pattern, root_dir=folder, recursive=True)):  # noqa: PTH207 (it may have ..)
        yield Variant(name, (Path(os.path.relpath(folder / name)),))


def _from(folder: Path, path: str) -> str:
    """Return a path of a project's file as it is reached from the working folder."""
    if path == "-":
        raise UsageError("A release cannot be read from standard input.")
    input_path(path)
    return os.path.relpath(folder / os.path.expanduser(path))  # noqa: PTH111 (it never raises)
