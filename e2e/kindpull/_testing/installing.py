"""Puts a test's own manifests and charts into its workspace."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kindpull._charts.chart import read_chart
from kindpull._config.tools import HELM
from kindpull._host.commands import CommandError, run
from kindpull._host.errors import UsageError
from kindpull._host.text import decode
from kindpull._kube.api import Object, Refused, Validation
from kindpull._kube.applying import await_served
from kindpull._objects.resources import Origin, Resource
from kindpull._objects.sensitive import credentials_in
from kindpull._pulls.workspace import Workspace
from kindpull._testing.manifests import load

_CRD = "CustomResourceDefinition"


def apply(space: Workspace, items: Sequence[Object], validation: Validation) -> list[str]:
    """Create or update each object, and return the API server's warnings."""
    warnings: list[str] = []
    space.redactor.add(*credentials_in((), [Resource(each, Origin(""), "") for each in items]))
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
            await_served(space.cluster.api, item, space.cluster.settings.timeout)
    return warnings


def render(space: Workspace, chart: Path, values: Mapping[str, Any], release: str) -> list[Object]:
    version = f"--kube-version={space.cluster.kubernetes}"
    return load(_helm(space, ["template", release, chart, "--include-crds", version], values))


def install(space: Workspace, chart: Path, values: Mapping[str, Any], release: str) -> None:
    # Helm would leave the CRDs behind for good, so they go in as the workspace's own.
    # They are read from its files, since Helm 3 shows them with no separators.
    files = read_chart(chart).definitions.items()
    apply(space, [each for name, content in files for each in load(decode(content, name))], "Warn")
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
    space.redactor.add(*credentials_in([dict(values or {})], ()))
    command = [HELM.path(settings), *words, f"--namespace={space.namespace}"]
    try:
        return run(
            command if values is None else [*command, "--values=-"],
            stdin=json.dumps(values, default=str),
            env=space.cluster.tool_environment,
            timeout=settings.timeout + 30,
            redact=space.redactor.redact,
        )
    except CommandError as error:
        space.cluster.check_health()
        raise UsageError(error.cause) from None
