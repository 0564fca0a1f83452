"""Puts a test's own manifests and charts into its workspace."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from kindpull._host.commands import CommandError, run
from kindpull._host.errors import UsageError
from kindpull._host.tools import HELM
from kindpull._host.waiting import NotYet, wait_for
from kindpull._kube.api import Object, Refused, Validation
from kindpull._pulls.workspace import Workspace

Manifests = Path | str | Mapping[str, Any] | Iterable[Mapping[str, Any]]

_HEAD = {"apiVersion": str, "kind": str, "metadata": Mapping}
_CRD = "CustomResourceDefinition"


def load(source: Manifests) -> list[Object]:
    """From a file, a folder, YAML text, or objects."""
    if isinstance(source, str) and re.fullmatch(r"(?!.*: )[^\n{]+", source):
        source = Path(source)
    if isinstance(source, Path) and source.is_dir():
        files = (p for p in sorted(source.iterdir()) if p.suffix in (".yaml", ".yml", ".json"))
        return [item for file in files for item in load(file)]
    where = source if isinstance(source, Path) else "the manifest"
    try:
        if isinstance(source, Path | str):  # bytes, so that the parser sees a byte-order mark
            found = list(
                yaml.safe_load_all(source.read_bytes() if isinstance(source, Path) else source)
            )
        else:
            found = [source] if isinstance(source, Mapping) else list(source)
    except OSError as error:
        raise UsageError(f"Cannot read {where}: {error.strerror}.") from None
    except ValueError as error:  # such as a date that does not exist
        raise UsageError(f"Cannot parse {where}: {error}") from None
    except yaml.YAMLError as error:  # its own text quotes the line, which may hold a credential
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "")
        line = f", line {mark.line + 1}" if mark else ""
        raise UsageError(f"Cannot parse {where}{line}: {problem}") from None
    items: list[Object] = []
    for item in filter(None, found):
        if isinstance(item, Mapping) and item.get("kind") == "List":
            items += load(item.get("items") or [])
        elif isinstance(item, Mapping) and all(
            isinstance(item.get(k), t) for k, t in _HEAD.items()
        ):
            items.append(json.loads(json.dumps(item, default=str)))  # images and secrets as names
        else:
            raise UsageError(f"A document in {where} lacks apiVersion, kind or metadata.")
    return items


def apply(space: Workspace, items: Iterable[Object], validation: Validation) -> list[str]:
    """Create or update each object, and return the API server's warnings."""
    warnings: list[str] = []
    for item in sorted(items, key=lambda item: item["kind"] not in (_CRD, "Namespace")):
        try:
            reply = space.apply(item, validation)
        except Refused as error:
            if error.status >= 500:
                raise
            name = f"{item['kind']}/{item['metadata'].get('name', '')}"
            raise UsageError(f"The API server rejected {name}: {error.message}") from None
        warnings += reply.warnings
        if item["kind"] == _CRD:
            _await_served(space, item)
    return warnings


def render(space: Workspace, chart: Path, values: Mapping[str, Any], release: str) -> list[Object]:
    version = f"--kube-version={space.cluster.kubernetes}"
    return load(_helm(space, ["template", release, chart, "--include-crds", version], values))


def install(space: Workspace, chart: Path, values: Mapping[str, Any], release: str) -> None:
    # Helm would leave the CRDs behind for good, so they go in as the workspace's own.
    apply(space, load(_helm(space, ["show", "crds", chart])), "Warn")
    command: list[str | Path] = ["upgrade", "--install", release, chart, "--skip-crds"]
    timeout = f"--timeout={space.cluster.settings.timeout:g}s"
    installed = json.loads(_helm(space, [*command, timeout, "--output=json"], values))
    for item in map(space.placed, load(installed.get("manifest", ""))):
        if "namespace" not in item["metadata"]:  # label it for the sweep
            space.cluster.api.patch(
                item, {"metadata": {"labels": item["metadata"].get("labels", {})}}
            )
        space.own(item)


def _helm(
    space: Workspace, words: list[str | Path], values: Mapping[str, Any] | None = None
) -> str:
    settings = space.cluster.settings
    command = [HELM.path(settings), *words, f"--namespace={space.namespace}"]
    try:
        return run(
            command if values is None else [*command, "--values=-"],
            stdin=json.dumps(values, default=str),
            env=space.cluster.tool_environment,
            timeout=settings.timeout + 30,
        )
    except CommandError as error:
        space.cluster.check_health()
        raise UsageError(error.cause) from None


def _await_served(space: Workspace, definition: Object) -> None:
    spec = definition["spec"]

    def attempt() -> None:
        for version in (each["name"] for each in spec["versions"] if each.get("served")):
            try:
                space.cluster.api.items(f"{spec['group']}/{version}", spec["names"]["kind"])
            except Refused as error:
                raise NotYet(error.message) from None

    name = definition["metadata"]["name"]
    wait_for(f"the API server to serve {name}", attempt, timeout=space.cluster.settings.timeout)
