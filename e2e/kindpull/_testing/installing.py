"""Puts a test's own manifests and charts into its workspace."""

import contextlib
import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from kindpull._charts.chart import read_chart
from kindpull._config.tools import HELM
from kindpull._host.commands import CommandError, run
from kindpull._host.errors import KindpullError, UsageError
from kindpull._host.text import decode
from kindpull._kube.api import Object, Refused, UnknownKind, Validation
from kindpull._kube.applying import await_served
from kindpull._objects.resources import Origin, Resource
from kindpull._objects.sensitive import credentials_in
from kindpull._pulls.workspace import Workspace
from kindpull._testing import stand_in_hooks
from kindpull._testing.hook_watch import HOOK, HookWatch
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


def install(
    space: Workspace,
    path: Path,
    values: Mapping[str, Any],
    release: str,
    stand_ins: Collection[str],
) -> None:
    __tracebackhide__ = True
    # Helm would leave the CRDs behind for good, so they go in as the workspace's own.
    # They are read from its files, since Helm 3 shows them with no separators.
    chart, settings = read_chart(path), space.cluster.settings
    files = chart.definitions.items()
    apply(space, [each for name, content in files for each in load(decode(content, name))], "Warn")
    command: list[str | Path] = ["upgrade", "--install", release, path, "--skip-crds"]
    command += [f"--timeout={settings.timeout:g}s", "--output=json"]
    may_have_hooks = any(HOOK in str(each) for each in (chart.templates, chart.defaults, values))
    with contextlib.ExitStack() as stack:
        env = {}
        # Helm 3 shows a post-renderer no hooks.
        if may_have_hooks and stand_ins and HELM.version(HELM.path(settings)) >= (4,):
            env["HELM_PLUGINS"] = stack.enter_context(stand_in_hooks.helm_plugins(stand_ins))
            command.append(f"--post-renderer={stand_in_hooks.PLUGIN}")
        watch = HookWatch(space).require_pulls if may_have_hooks else None
        try:
            installed = json.loads(_helm(space, command, values, env=env, meanwhile=watch))
        except (AssertionError, KindpullError) as error:
            with contextlib.suppress(KindpullError):  # it may not have come as far as a release
                _own(
                    space, [_helm(space, ["get", each, release]) for each in ("manifest", "hooks")]
                )
            raise error.with_traceback(None) from None  # so that it is shown at the test's own line
    hooks = (each["manifest"] for each in installed.get("hooks") or ())
    _own(space, [installed.get("manifest", ""), *hooks])


def _own(space: Workspace, manifests: Iterable[str]) -> None:
    """Have what Helm has made outside the namespace removed with the workspace."""
    api = space.cluster.api
    for written in (item for text in manifests for item in load(f"{text}\n")):
        # Helm may not have reached it, and a hook may have been deleted again.
        with contextlib.suppress(UnknownKind):
            item = space.placed(written)
            metadata = item["metadata"]
            is_outside = metadata.get("namespace") != space.namespace
            if is_outside and metadata.get("name") and api.current(item):
                if "namespace" not in metadata:  # label it for the sweep
                    api.patch(item, {"metadata": {"labels": metadata.get("labels", {})}})
                space.own(item)


def _helm(
    space: Workspace,
    words: list[str | Path],
    values: Mapping[str, Any] | None = None,
    *,
    env: Mapping[str, str] | None = None,
    meanwhile: Callable[[], None] | None = None,
) -> str:
    __tracebackhide__ = True
    settings = space.cluster.settings
    space.redactor.add(*credentials_in([dict(values or {})], ()))
    command = [HELM.path(settings), *words, f"--namespace={space.namespace}"]
    try:
        return run(
            command if values is None else [*command, "--values=-"],
            stdin=json.dumps(values, default=str),
            env=space.cluster.tool_environment | dict(env or {}),
            timeout=settings.timeout + 30,
            redact=space.redactor.redact,
            meanwhile=meanwhile,
        )
    except CommandError as error:
        space.cluster.check_health()
        raise UsageError(error.cause) from None
