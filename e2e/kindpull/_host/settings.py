"""Settings, resolved as flag, then KINDPULL_* variable, then a project file."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kindpull._host.errors import UsageError
from kindpull._host.policy import Policy, parse_policy
from kindpull._host.project_files import CHECK_KEYS, ProjectFile, project_files, refuse_unknown

IMAGE_SOURCES = ("auto", "pull", "build")
STANDARD_OUTPUT = Path("-")


@dataclass(frozen=True)
class Settings:
    name: str = "kindpull"
    kubernetes: str | None = None
    node_image: str | None = None
    node_binaries: Path | None = None
    images: str = "auto"
    policy: Policy | None = None
    workers: int | None = None
    keep: bool = False
    timeout: float = 120
    operator_wait: float = 10
    node_label: tuple[tuple[str, str], ...] = ()
    node_resource: tuple[tuple[str, str], ...] = ()
    node_preset: str | None = None
    kind: Path | None = None
    kubectl: Path | None = None
    helm: Path | None = None
    json: Path | None = None
    junit: Path | None = None
    html: Path | None = None
    artifacts: Path | None = None
    origins: Mapping[str, str] = field(default_factory=dict, compare=False)
    """Where each setting that is not at its default came from."""


def _matching(pattern: str, wanted: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise UsageError(f"{text!r} is not valid.", f"Give {wanted}.")
        return text

    return parse


def _version(text: str) -> str:
    _matching(r"v?1\.\d+(\.\d+)?", "a Kubernetes version such as 1.34.3")(text)
    return text.removeprefix("v")


def _switch(text: str) -> bool:
    _matching(r"true|false|yes|no|1|0", "true or false")(text.lower())
    return text.lower() in ("true", "yes", "1")


def _duration(text: str) -> float:
    _matching(r"(?=.*[1-9])\d{1,6}(\.\d+)?[sm]?", "a time above zero, such as 90, 90s or 2m")(text)
    return float(text.rstrip("sm")) * (60 if text.endswith("m") else 1)


def _pairs(text: str) -> tuple[tuple[str, str], ...]:
    written = [each.strip() for each in text.split(",")] if text else []
    parts = (_matching(r"[^=]+=.*", "KEY=VALUE")(each).partition("=") for each in written)
    return tuple((key, value) for key, _, value in parts)


def _as_text(value: object) -> str:
    """A repeated flag, or a list or table in TOML, is read as a variable would spell it."""
    if isinstance(value, dict):
        value = [f"{k}={str(v).lower() if isinstance(v, bool) else v}" for k, v in value.items()]
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _path(text: str) -> Path:
    try:
        return STANDARD_OUTPUT if text == "-" else Path(text).expanduser().absolute()
    except RuntimeError:
        raise UsageError(f"There is no such user's home as {text!r} begins with.") from None


_PARSERS: dict[str, Callable[[str], Any]] = {
    # A node's host name is this plus a suffix, and Linux allows 63 characters.
    "name": _matching(
        r"[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?",
        "up to 40 lower-case letters, digits and inner dashes",
    ),
    "kubernetes": _version,
    "node_image": _matching(r"[A-Za-z0-9][\w.:/@-]*", "an image such as kindest/node:v1.35.0"),
    "node_binaries": lambda text: _path(_matching(r"(?s).+", "a folder")(text)),
    "images": _matching("|".join(IMAGE_SOURCES), "auto, pull or build"),
    "policy": parse_policy,
    "workers": lambda text: int(_matching(r"[0-9]", "a number from 0 to 9")(text)),
    "keep": _switch,
    "timeout": _duration,
    "operator_wait": _duration,
    "node_label": _pairs,
    "node_resource": _pairs,
    "node_preset": str,
    **dict.fromkeys(("kind", "kubectl", "helm", "json", "junit", "html", "artifacts"), _path),
}
SETTING_KEYS = [name.replace("_", "-") for name in _PARSERS]


def resolve_settings(
    flags: Mapping[str, object],
    folder: Path | None = None,
    spelling: Mapping[str, str] | None = None,
    *,
    only: Collection[str] = tuple(_PARSERS),
    release: ProjectFile | None = None,
) -> Settings:
    """`flags` may hold None and unrelated keys; both are passed over. A release's own settings
    come before the rest of its file."""
    files = project_files(folder or Path.cwd())
    for file in files:
        known = [*SETTING_KEYS, *CHECK_KEYS, "predict", "release"]
        refuse_unknown(file.table, known, str(file.path), "setting")
    values: dict[str, Any] = {}
    origins: dict[str, str] = {}
    for name, parse in _PARSERS.items():
        key, variable = name.replace("_", "-"), f"KINDPULL_{name.upper()}"
        sources = {
            (spelling or {}).get(name, f"--{key}"): flags.get(name),
            variable: os.environ.get(variable) or None,
            **({f"a release's {key} in {release.path}": release.table.get(key)} if release else {}),
            **{f"{key} in {file.path}": file.table.get(key) for file in files},
        }
        origin = next((where for where, value in sources.items() if value is not None), None)
        if origin is None or name not in only:
            continue
        try:
            values[name] = parse((_as_text if parse is _pairs else str)(sources[origin]))
        except UsageError as error:
            raise UsageError(f"{origin}: {error.cause}", error.remedy) from None
        origins[name] = origin
    return Settings(**values, origins=origins)
