"""Gathers what someone will need to understand a failure after the cluster has gone."""

import contextlib
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import yaml

from kindpull._cluster import kubelet
from kindpull._cluster.cluster import Cluster
from kindpull._cluster.node import Node
from kindpull._docker.engine import running
from kindpull._host.errors import KindpullError
from kindpull._host.redaction import MASK
from kindpull._kube.api import Api, Object
from kindpull._kube.watch import Watch
from kindpull._pulls.observe import pulls
from kindpull._pulls.own_requests import own_requests
from kindpull._registry.access_log import Request
from kindpull._registry.registry import Registry
from kindpull._report.model import Evidence, TimelineEntry

# A user's values can put a credential in any of these, and none of them bears on a pull.
_PRIVATE_FIELDS = ("annotations", "args", "command", "httpHeaders", "value", "volumeAttributes")


@dataclass(frozen=True)
class EvidenceCollector:
    api: Api
    watch: Watch
    registry: Registry
    nodes: Mapping[str, Node]
    """The control plane first."""
    with_files: bool
    """They are slow to gather, so they are gathered only for `--artifacts`."""

    def timeline(self, pods: Sequence[Object]) -> list[TimelineEntry]:
        moments = [
            TimelineEntry(event.time, pod["metadata"]["name"], str(event), event.warning)
            for pod in pods
            for event in self.watch.events(pod["metadata"]["uid"])
        ]
        moments += [
            TimelineEntry(request.time, "registry", str(request), request.status != 200)
            for request in dict.fromkeys(each for pod in pods for each in self._requests(pod))
        ]
        return sorted(moments, key=lambda moment: moment.time)

    def _requests(self, pod: Object) -> list[Request]:
        pod = self.watch.pod(pod["metadata"]["uid"]) or pod
        if not (name := pod["spec"].get("nodeName")):
            return []
        node, events = self.nodes.get(name) or Node(name), self.watch.events(pod["metadata"]["uid"])
        born = datetime.fromisoformat(pod["metadata"]["creationTimestamp"])
        found: list[Request] = []
        for image in sorted({each["image"] for each in pulls(pod)}):
            with contextlib.suppress(KindpullError):  # an invalid name, or a registry that has died
                of_node = [r for r in self.registry.requests(image) if r.client == node.address]
                found += own_requests(of_node, image, born, events)
        return found

    def _registry_log(self, pods: Sequence[Object]) -> str:
        """Unlike the timeline, it has every request for these images, whichever pod made it."""
        requests: list[Request] = []
        for image in {each["image"] for pod in pods for each in pulls(pod)}:
            with contextlib.suppress(KindpullError):
                requests += self.registry.requests(image)
        return "".join(sorted(f"{each.time.isoformat()} registry {each}\n" for each in requests))

    def collect(self, pods: Sequence[Object]) -> Evidence:
        moments = self.timeline(pods)
        if not self.with_files:
            return Evidence(tuple(moments))

        events = (each for each in moments if each.source != "registry")
        latest = [self.watch.pod(pod["metadata"]["uid"]) or pod for pod in pods]
        files = {
            "pods.yaml": yaml.safe_dump_all(map(without_private_fields, latest)),
            "events.txt": "".join(f"{e.time.isoformat()} {e.source} {e.text}\n" for e in events),
            "registry.log": self._registry_log(pods),
        }
        names = {pod["spec"].get("nodeName") for pod in latest} | {next(iter(self.nodes))}
        for name in names & self.nodes.keys():
            files |= self._node_files(self.nodes[name])
        return Evidence(tuple(moments), files)

    def _node_files(self, node: Node) -> dict[str, str]:
        def read(source: Callable[[], object]) -> str:
            try:
                is_up = running([node.name])
                found = source() if is_up else f"Not available: {node.name} has stopped.\n"
            except KindpullError as error:
                return f"Not available: {error}\n"
            return found if isinstance(found, str) else json.dumps(found, indent=2)

        settings = functools.partial(kubelet.running_settings, self.api, node)
        return {
            f"{node.name}-kubelet.log": read(node.kubelet_log),
            f"{node.name}-kubelet-settings.json": read(settings),
            f"{node.name}-pull-records.json": read(node.pull_records),
        }


def evidence_collector(cluster: Cluster) -> EvidenceCollector:
    with_files = cluster.settings.artifacts is not None
    return EvidenceCollector(
        cluster.api, cluster.watch, cluster.registry, cluster.nodes, with_files
    )


def without_private_fields(value: object) -> object:
    if isinstance(value, dict):
        return {
            key: MASK if key in _PRIVATE_FIELDS else without_private_fields(each)
            for key, each in value.items()
        }
    return [without_private_fields(each) for each in value] if isinstance(value, list) else value
