"""Lays `--node-binaries` over a node image, and notices a program of them that keeps failing."""

import contextlib
import re
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from kindpull._cluster.node import Node
from kindpull._cluster.node_binaries import CONTROL_PLANE, NodeBinaries, will_not_start
from kindpull._cluster.readiness import await_boot
from kindpull._docker.engine import remove_container
from kindpull._host.errors import InfrastructureError, UsageError
from kindpull._host.folders import data_path
from kindpull._host.waiting import NotYet, wait_for
from kindpull._kube.api import Api

COPIES = "binaries"
"""Their folder within the cluster's."""

_OWN_FILES = {
    "overlay.sh": "/kindpull/overlay.sh",
    "overlay.conf": "/etc/systemd/system/kubelet.service.d/kindpull-overlay.conf",
}
_COMPONENTS = dict(zip(CONTROL_PLANE, ("apiServer", "controllerManager", "scheduler"), strict=True))
_MOST_RESTARTS = 3
_THIRD_ATTEMPTS = "cd /var/log/pods 2>/dev/null && ls kube-system_*/*/[2-9].log 2>/dev/null || true"


def mounts(folder: Path, binaries: NodeBinaries, *, built: bool) -> dict[Path, str]:
    """Each file of the cluster's folder, with its place on a node."""
    for name in _OWN_FILES:
        shutil.copyfile(data_path(f"manifests/kind/{name}"), folder / name)
    found = {folder / name: place for name, place in _OWN_FILES.items()}
    for name in binaries.versions:
        is_in_usr_bin = not built and name in ("kubelet", "kubeadm", "kubectl")
        found[folder / COPIES / name] = f"/usr/{'' if is_in_usr_bin else 'local/'}bin/{name}"
    if version := binaries.versions.get("kubeadm"):  # kind writes its config for this version
        (folder / "version").write_text(f"v{version}")
        found[folder / "version"] = "/kind/version"
    return found


def kubeadm_patch(binaries: NodeBinaries) -> str:
    """An official image's control plane has its programs in images, so they are mounted there."""
    volumes = {
        component: {"extraVolumes": [_volume(name) | {"hostPath": f"/usr/local/bin/{name}"}]}
        for name, component in _COMPONENTS.items()
        if name in binaries.versions
    }
    return yaml.safe_dump({"kind": "ClusterConfiguration", **volumes})


def replace_kube_proxy(api: Api, node: Node, binaries: NodeBinaries) -> None:
    """kubeadm has no setting for it, so its DaemonSet is changed."""
    if "kube-proxy" not in binaries.versions:
        return
    daemon_set = api.get("apps/v1", "DaemonSet", "kube-proxy", "kube-system") or {}
    spec, mount = daemon_set["spec"]["template"]["spec"], _volume("kube-proxy")
    spec["volumes"].append({"name": mount["name"], "hostPath": {"path": mount["mountPath"]}})
    spec["containers"][0]["volumeMounts"].append(mount)
    health = {"httpGet": {"path": "/healthz", "port": 10256}, "periodSeconds": 1}
    spec["containers"][0]["readinessProbe"] = health
    changed = api.patch(daemon_set, {"spec": {"template": {"spec": spec}}}).body

    def attempt() -> None:
        if failure := _failure(node, binaries):
            raise failure
        status = (api.current(changed) or changed)["status"]
        is_current = status.get("observedGeneration") == changed["metadata"]["generation"]
        if not (is_current and status.get("updatedNumberScheduled") and status["numberReady"]):
            raise NotYet("it is not ready")

    wait_for("kube-proxy to start", attempt, timeout=120, interval=0.5)


@contextlib.contextmanager
def watching_for_failures(node: Node, binaries: NodeBinaries) -> Iterator[None]:
    """kubeadm would wait four minutes for such a program, and kind would then delete its log."""
    done, failures = threading.Event(), list[UsageError]()

    def watch() -> None:
        while not (done.wait(1) or failures):
            with contextlib.suppress(InfrastructureError):  # the node is not there yet
                await_boot(node, timeout=0)
                if failure := _failure(node, binaries):
                    failures.append(failure)
                    remove_container(node.name)  # which ends kind

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except InfrastructureError:
        if not failures:
            raise
    finally:
        done.set()
    if failures:
        raise failures[0]


def _failure(node: Node, binaries: NodeBinaries) -> UsageError | None:
    """A control plane program may also fail because of a kubeadm that does not suit it."""
    source = Path(binaries.source)
    restarts = node.run("systemctl", "show", "kubelet", "--property=NRestarts", "--value")
    if int(restarts) >= _MOST_RESTARTS:
        log = node.run("journalctl", "--identifier=kubelet", "--output=cat", "--lines=12")
        return will_not_start(source / "kubelet", log)
    for file in node.run("sh", "-c", _THIRD_ATTEMPTS).split():
        name = Path(file).parent.name
        latest = node.run("tail", "--lines=12", f"/var/log/pods/{file}")
        if latest and (name in binaries.versions or "kubeadm" in binaries.versions):
            log = re.sub(r"(?m)^\S+ std\w+ [FP] ", "", latest)
            return will_not_start(source / name if name in binaries.versions else Path(name), log)
    return None


def _volume(name: str) -> dict[str, Any]:
    return {"name": "node-binary", "mountPath": f"/usr/local/bin/{name}", "readOnly": True}
