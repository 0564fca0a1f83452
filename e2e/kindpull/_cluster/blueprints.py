"""The content of test images. It is cut from the node image, so nothing has to be downloaded."""

import hashlib

from kindpull._cluster.node import Node
from kindpull._docker.engine import architecture, execute
from kindpull._host.folders import cache_folder, data_path
from kindpull._host.locks import FileLock
from kindpull._registry.oci import IDLE, Blueprint, Layer


def idle_blueprint(node: Node, node_image_id: str, *programs: str) -> Blueprint:
    """An image that idles under any user, with a shell and any of the node's other programs."""
    script = data_path("registry/images/bundle.sh").read_text()
    names = ("sh", "sleep", *programs)
    key = hashlib.sha256(" ".join([node_image_id, script, *names]).encode()).hexdigest()[:16]
    path = cache_folder() / "layers" / f"{key}.tar"
    with FileLock(path.with_name(".lock")).held("another kindpull to make an image layer"):
        if not path.exists():
            draft = path.with_suffix(".unfinished")
            shell = ("env", "TMPDIR=/var/tmp", "sh")  # ldd fails in a node's noexec /tmp
            with draft.open("wb") as file:
                execute(node.name, [*shell, "-c", script, "bundle", *names], file)
            draft.rename(path)
    return Blueprint.of([Layer.of(path)], architecture(), Cmd=IDLE)
