"""Lets a hook on a stand-in image complete, which would otherwise idle or lack its program.

This is a post-renderer: Helm runs it on all of a release's objects, and then runs the hooks itself.
"""

import contextlib
import json
import shlex
import sys
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from kindpull._host.documents import parse
from kindpull._host.folders import data_path
from kindpull._objects.images import parsed
from kindpull._objects.pods import container_specs
from kindpull._objects.trees import Tree, mapping, text
from kindpull._registry.oci import IDLE

PLUGIN = "kindpull-stand-ins"

_POD_SPECS = {"Pod": ("spec",), "Job": ("spec", "template", "spec")}
_OF_THE_REAL_PROGRAM = ("args", "lifecycle", "livenessProbe", "readinessProbe", "startupProbe")


@contextlib.contextmanager
def helm_plugins(stand_ins: Collection[str]) -> Iterator[str]:
    """Give a folder for HELM_PLUGINS, since Helm 4 takes a post-renderer only as a plugin."""
    with tempfile.TemporaryDirectory(prefix="kindpull-") as plugins:
        folder = Path(plugins, PLUGIN)
        folder.mkdir()
        (folder / "plugin.yaml").write_text(data_path("manifests/helm-plugin.yaml").read_text())
        # -P, so that a module in the test's folder cannot take the place of one of ours.
        command = shlex.join([sys.executable, "-P", "-m", __name__, *stand_ins])
        (folder / "render.sh").write_text(f"exec {command}\n")
        yield plugins


def with_hooks_that_end(rendered: str, stand_ins: Collection[str]) -> str:
    """Every document but such a hook is passed on as it was written."""
    documents = rendered.split("\n---\n")
    return "\n---\n".join(_edited(each, stand_ins) for each in documents)


def _edited(document: str, stand_ins: Collection[str]) -> str:
    if "helm.sh/hook" not in document:
        return document
    item = mapping(parse(document, "A hook")[0].data)
    path = _POD_SPECS.get(text(item, "kind"))
    if not (path and text(item, "metadata", "annotations", "helm.sh/hook")):
        return document
    containers = container_specs(mapping(item, *path))
    idle = [each for each in containers if str(parsed(text(each, "image"))) in stand_ins]
    for container in idle:
        _replace_program(container)
    # As JSON, since Helm would read a bare `y` or `1e3` from Python's YAML as no string.
    return json.dumps(item, default=str, ensure_ascii=False) if idle else document


def _replace_program(container: Tree) -> None:
    for name in _OF_THE_REAL_PROGRAM:
        container.pop(name, None)
    is_sidecar = container.get("restartPolicy") == "Always"  # it must outlast the others
    container["command"] = list(IDLE) if is_sidecar else ["/bin/sh", "-c", "exit 0"]


if __name__ == "__main__":
    sys.stdout.buffer.write(
        with_hooks_that_end(sys.stdin.buffer.read().decode(), sys.argv[1:]).encode()
    )
