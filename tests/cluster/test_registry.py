"""One registry, shared by the workers of a run."""

import contextlib
import logging
import os
from concurrent.futures import ThreadPoolExecutor

from kindpull._registry.oci import Blueprint, Layer
from kindpull._registry.registry import Registry
from kindpull._registry.routes import PRIVATE_HOST


def test_workers_that_push_a_new_layer_at_once_upload_it_once(cluster, tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "kindpull._registry.client")
    (tmp_path / "layer").write_bytes(os.urandom(2**22))
    blueprint = Blueprint.of([Layer.of(tmp_path / "layer")], "amd64")
    names = [f"{PRIVATE_HOST}/at-once/{number}:1" for number in range(4)]

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(len(names)) as pool:
        workers = [Registry(cluster.name, cluster.home.folder, "") for _ in names]
        for worker, name in zip(workers, names, strict=True):
            stack.callback(worker.close)
            stack.callback(worker.withdraw, name)
        list(pool.map(lambda worker, name: worker.publish(name, blueprint), workers, names))

        assert all(map(cluster.registry.serves, names))
    assert caplog.text.count("PUT /v2/kindpull/layers/blobs/uploads/") == 1
