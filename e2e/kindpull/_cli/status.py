"""`kindpull status`."""

import argparse
import contextlib
import json
import shlex
from typing import Any

from kindpull._cluster import kept_sandboxes, kubelet
from kindpull._cluster.cluster import Cluster
from kindpull._cluster.lifecycle import existing_cluster
from kindpull._config.parsers import STANDARD_OUTPUT
from kindpull._config.settings import Settings
from kindpull._config.tools import HELM, KUBECTL
from kindpull._executors.kind.undo_log import UNDO_FILE, has_set_aside
from kindpull._host.errors import KindpullError, UsageError
from kindpull._host.progress import require_standard_output, say
from kindpull._registry.routes import PRIVATE_HOST
from kindpull._report.protection import OutputKind, refuse_to_replace_other_file

_MANUAL = """\
The cluster {name!r} is up: Kubernetes {kubernetes}, policy {policy}.
Nodes: {nodes}{kept}

Use kubectl and Helm:
  export KUBECONFIG={kubeconfig}
  export PATH={tools}:"$PATH"

Name an image as your manifests do. The nodes send every name to the cluster's own registry:
  registry=registry.example.com
  image=$registry/team/app:1

Push IMAGE, from Docker or an archive, under that name:
  kindpull push{name_flag} IMAGE "$image"

Create a pull secret for that registry:
  sed "s/{pull}/$registry/" {docker_config} |
    kubectl create secret docker-registry regcred --from-file=.dockerconfigjson=/dev/stdin

Remove the image from every node, so that the next pod must pull it:
  kindpull evict{name_flag} "$image\""""


def status(arguments: argparse.Namespace, settings: Settings) -> None:
    # Only the flag: a `json` setting names the report of `run`, which must not be overwritten.
    destination = settings.json if arguments.json else None
    if destination == STANDARD_OUTPUT:
        require_standard_output()
    elif destination:
        refuse_to_replace_other_file(destination, OutputKind.STATUS, "--json")
    with contextlib.closing(existing_cluster(settings)) as cluster:
        _warn_of_changes(cluster)
        warn_of_a_killed_check(cluster)
        if destination != STANDARD_OUTPUT:
            print(describe(cluster))
        text = json.dumps(_facts(cluster), indent=2)
    if destination == STANDARD_OUTPUT:
        print(text)
    elif destination:
        try:
            destination.parent.mkdir(parents=True, exist_ok=True)
            destination.write_text(f"{text}\n")
        except OSError as error:
            raise UsageError(f"Cannot write {destination}: {error.strerror}.") from None


def describe(cluster: Cluster) -> str:
    facts = _facts(cluster)
    docker_config = cluster.registry.write_docker_config(cluster.home.folder / "docker")
    kept = ", ".join(kept_sandboxes.namespaces(cluster.api))
    own = cluster.state.version_of("kubelet")
    return _MANUAL.format(
        name=cluster.name,
        kubernetes=cluster.kubernetes
        + (f" with a {own} kubelet" if cluster.state.binaries else ""),
        policy=facts["policy"],
        nodes=", ".join(cluster.nodes),
        kept=kept and f"\nKept sandboxes: {kept}",
        name_flag="".join(f" {word}" for word in name_flag(cluster.name)),
        pull=PRIVATE_HOST,
        kubeconfig=shlex.quote(str(cluster.home.kubeconfig)),
        tools=shlex.quote(":".join(_tool_folders(cluster.settings))),
        docker_config=shlex.quote(str(docker_config)),
    )


def name_flag(name: str) -> list[str]:
    return [] if name == Settings.name else ["--name", name]


def _tool_folders(settings: Settings) -> list[str]:
    folders = [KUBECTL.path(settings).parent]
    try:
        folders.append(HELM.path(settings).parent)
    except KindpullError as error:  # the cluster is of use without it
        say(f"Warning: there is no Helm. {error}", "yellow")
    return list(map(str, dict.fromkeys(folders)))


def _facts(cluster: Cluster) -> dict[str, Any]:
    registry = cluster.registry
    return {
        "schema": 1,
        "name": cluster.name,
        "kubeconfig": str(cluster.home.kubeconfig),
        "kubectl": str(KUBECTL.path(cluster.settings)),
        "nodes": list(cluster.nodes),
        "policy": str(cluster.running_policy()),
        "registry": {
            "container": registry.private.container,
            "push_address": f"127.0.0.1:{registry.private.port}",
            "pull_address": PRIVATE_HOST,
            "username": registry.admin.username,
            "password_file": str(registry.password_file),
        },
    }


def warn_of_a_killed_check(cluster: Cluster) -> None:
    if has_set_aside(cluster.home.folder / UNDO_FILE):
        say(
            "Warning: a check has set some of your objects aside. "
            "If it was killed or kept, the next `kindpull check` restores them.",
            "yellow",
        )


def _warn_of_changes(cluster: Cluster) -> None:
    applied = cluster.state.applied
    for node in cluster.nodes.values():
        running = kubelet.running_settings(cluster.api, node)
        if applied and (differs := kubelet.difference(running, applied, cluster.minor_version)):
            say(f"Warning: the kubelet on {node.name} {differs} as kindpull set it.", "yellow")
