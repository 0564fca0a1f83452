"""A test image that runs a script."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from kindpull._cluster.cluster import Cluster
from kindpull._docker.engine import architecture
from kindpull._host.errors import UsageError
from kindpull._registry.oci import Blueprint, write_layer


@contextlib.contextmanager
def scripted(cluster: Cluster, script: Path) -> Iterator[Blueprint]:
    """An image with sh, sleep and kubectl, whose default command is this shell script."""
    if not script.is_file():
        raise UsageError(f"There is no script at {script}.")
    with tempfile.TemporaryDirectory(prefix="kindpull-") as folder:
        layer = write_layer(Path(folder, "script.tar"), {"bin/main": script})
        layers = [*cluster.blueprint("kubectl").layers, layer]
        yield Blueprint.of(layers, architecture(), Cmd=["/bin/sh", "/bin/main"])
