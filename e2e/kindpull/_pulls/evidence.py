"""Gathers what someone will need to understand a failure after the cluster has gone."""

import contextlib
import json
from collections.abc import Callable, Sequence

import yaml

from kindpull._cluster import kubelet
from kindpull._cluster.cluster import Cluster
from kindpull._host.engine import running
from kindpull._host.errors import KindpullError
from kindpull._host.redaction import MASK
from kindpull._kube.api import Object
from kindpull._pulls.observe import containers
from kindpull._report.model import Evidence, Moment

# A user's values can put a credential in any of these, and none of them bears on a pull.
_PRIVATE_FIELDS = ("annotations", "args", "command", "httpHeaders", "value", "volumeAttributes")


def timeline(cluster: Cluster, pods: Sequence[Object]) -> list[Moment]:
    moments = [
        Moment(event.time, pod["metadata"]["name"], str(event), event.warning)
        for pod in pods
        for event in cluster.watch.events(pod["metadata"]["uid"])
    ]
    for image in sorted({each["image"] for pod in pods for each in containers(pod)}):
        with contextlib.suppress(KindpullError):  # an invalid name, or a registry that has died
            moments += [
                Moment(request.time, "registry", str(request), request.status != 200)
                for request in cluster.registry.requests(image)
            ]
    return sorted(moments, key=lambda moment: moment.time)


def collect(cluster: Cluster, pods: Sequence[Object]) -> Evidence:
    """The files are slow to gather, so they are gathered only for `--artifacts`."""
    moments = timeline(cluster, pods)
    if cluster.settings.artifacts is None:
        return Evidence(tuple(moments))

    def lines(*, registry: bool) -> str:
        chosen = [each for each in moments if (each.source == "registry") is registry]
        return "".join(f"{each.time.isoformat()} {each.source} {each.text}\n" for each in chosen)

    files = {
        "pods.yaml": yaml.safe_dump_all(map(_without_private_fields, pods)),
        "events.txt": lines(registry=False),
        "registry.log": lines(registry=True),
    }
    names = {pod["spec"].get("nodeName") for pod in pods} | {cluster.control_plane.name}
    for name in names & cluster.nodes.keys():
        files |= _node_files(cluster, name)
    return Evidence(tuple(moments), files)


def _node_files(cluster: Cluster, name: str) -> dict[str, str]:
    node = cluster.nodes[name]

    def read(source: Callable[[], object]) -> str:
        try:
            found = source() if running([name]) else f"Not available: {name} has stopped.\n"
        except KindpullError as error:
            return f"Not available: {error}\n"
        return found if isinstance(found, str) else json.dumps(found, indent=2)

    return {
        f"{name}-kubelet.log": read(node.kubelet_log),
        f"{name}-kubelet-settings.json": read(lambda: kubelet.running_settings(cluster.api, node)),
        f"{name}-pull-records.json": read(node.pull_records),
    }


def _without_private_fields(value: object) -> object:
    if isinstance(value, dict):
        return {
            key: MASK if key in _PRIVATE_FIELDS else _without_private_fields(each)
            for key, each in value.items()
        }
    return [_without_private_fields(each) for each in value] if isinstance(value, list) else value
