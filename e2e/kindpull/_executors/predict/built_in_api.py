"""The kinds that Kubernetes itself serves, and their schemas."""

import contextlib
import functools
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from kindpull._charts.offline import as_capabilities
from kindpull._host.documents import parse
from kindpull._host.folders import cache_folder, data_path, write_atomically
from kindpull._objects.definitions import ServedKind
from kindpull._objects.trees import Tree


@dataclass(frozen=True)
class BuiltInApi:
    kinds: Mapping[tuple[str, str], ServedKind]
    """By apiVersion and kind."""
    schemas: Mapping[str, Tree]
    """What a `$ref` in those kinds' schemas names."""
    cluster_roles: Sequence[Tree]


@functools.cache
def built_in_api(minor_version: int) -> BuiltInApi:
    written = data_path("manifests/check/api.yaml").read_text()
    facts = parse(written, "api.yaml")[0].data
    models = _models(facts["quantities"])
    kinds = (
        ServedKind(each["apiVersion"], each["kind"], each["namespaced"], {"$ref": each["model"]})
        for each in models["kinds"]
    )
    served = {
        (each.api_version, each.kind): each
        for each in kinds
        if all(
            facts["since"].get(n, 0) <= minor_version
            for n in as_capabilities([(each.api_version, each.kind)])
        )
    }
    return BuiltInApi(served, models["schemas"], facts["clusterRoles"])


def _models(quantities: Mapping[str, Sequence[str]]) -> Tree:
    """Importing them takes seconds, so what was read from them is kept in the cache folder."""
    reader = Path(__file__).with_name("client_models.py").read_text()
    inputs = json.dumps([metadata.version("kubernetes"), quantities, reader])
    file = cache_folder() / "schemas" / f"{hashlib.sha256(inputs.encode()).hexdigest()[:16]}.json"
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads(file.read_text()))
    from kindpull._executors.predict.client_models import read_models

    models = read_models(quantities)
    with contextlib.suppress(OSError):  # a read-only home only makes each run slower
        write_atomically(file, json.dumps(models))
    return models
