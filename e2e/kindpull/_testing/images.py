"""A test image that runs a script."""

import contextlib
import os
import re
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
    if not os.path.isfile(script):  # noqa: PTH113 (it never raises)
        where = "" if re.search(r"[\n;|$]", str(script)) else f" at {script}"  # text is not quoted
        raise UsageError(
            f"There is no script{where}.",
            "script= is the path of a file, and not the script's text.",
        )
    with tempfile.TemporaryDirectory(prefix="kindpull-") as folder:
        layer = write_layer(Path(folder, "script.tar"), {"bin/main": script})
        layers = [*cluster.blueprint("kubectl").layers, layer]
        yield Blueprint.of(layers, architecture(), Cmd=["/bin/sh", "/bin/main"])
