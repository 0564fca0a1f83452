"""Has kind create the control plane."""

import shutil
import sys
from pathlib import Path
from typing import Any

import yaml

from kindpull._cluster import overlay
from kindpull._cluster.images import NodeImage
from kindpull._cluster.inventory import network_name
from kindpull._cluster.node_binaries import NodeBinaries
from kindpull._cluster.state import Home
from kindpull._docker.privileged import require_privileged
from kindpull._host.commands import NO_PROXIES, CommandError, run
from kindpull._host.errors import InfrastructureError
from kindpull._host.folders import data_path
from kindpull._host.versions import minor_version

_CREATE_SECONDS = 360
_MOUNTS = {
    "certs.d": "/etc/containerd/certs.d",
    "seal.sh": "/kindpull/seal.sh",
    "seal.conf": "/etc/systemd/system/containerd.service.d/kindpull-seal.conf",
}


def kind_config(
    folder: Path, image: NodeImage, binaries: NodeBinaries | None = None
) -> dict[str, Any]:
    config: dict[str, Any] = yaml.safe_load(data_path("manifests/kind/cluster.yaml").read_text())
    needs = data_path("manifests/node/kind.yaml" if image.built else "manifests/kind/official.yaml")
    for key, value in yaml.safe_load(needs.read_text()).items():
        had = config.get(key, type(value)())
        config[key] = had + value if isinstance(value, list) else had | value
    versions = [image.version, *(binaries.versions.values() if binaries else ())]
    if min(map(minor_version, versions)) < 35:
        config["featureGates"] = {"ImageVolume": True}  # as it is by default from then on
    mounts = {folder / name: place for name, place in _MOUNTS.items()}
    if binaries:
        mounts |= overlay.mounts(folder, binaries, built=image.built)
    if binaries and not image.built:
        config["kubeadmConfigPatches"].append(overlay.kubeadm_patch(binaries))
    config["nodes"][0]["extraMounts"] = [
        {"hostPath": str(path), "containerPath": place, "readOnly": True}
        for path, place in mounts.items()
    ]
    return config


def create_control_plane(
    home: Home, image: NodeImage, binaries: NodeBinaries | None, kind: Path
) -> None:
    # Mounted from the state folder: Docker Desktop may not share the one that holds the package.
    (home.folder / "certs.d").mkdir(exist_ok=True)
    for name in ("seal.sh", "seal.conf"):
        shutil.copyfile(data_path(f"manifests/kind/{name}"), home.folder / name)
    config = home.folder / "kind.yaml"
    config.write_text(yaml.safe_dump(kind_config(home.folder, image, binaries)))
    environment = {
        **NO_PROXIES,  # kind would pass them into the node
        "NO_PROXY": "*",  # and `docker` would add those in its own config
        "KIND_EXPERIMENTAL_PROVIDER": "docker",
        "KIND_EXPERIMENTAL_DOCKER_NETWORK": network_name(home.name),
    }
    child = [sys.executable, "-P", str(Path(__file__).with_name("kind_child.py"))]
    try:
        run(
            [*child, home.name, home.kubeconfig, image.name, kind, config],
            timeout=_CREATE_SECONDS,
            env=environment,
            cwd=home.folder,
        )
    except CommandError as error:
        require_privileged(image.name)  # the likeliest cause, and the clearer message
        raise InfrastructureError(
            f"kind could not create the cluster: it {error.problem}\n{_reason(error.output)}",
            "`kindpull doctor` checks the usual causes.",
        ) from None


def _reason(output: str) -> str:
    """kind prints its one-line error before hundreds of lines of kubeadm's."""
    lines = output.splitlines()
    telling = [line for line in lines if line.lower().startswith(("error", "docker:"))]
    return "\n".join(f"  {line}" for line in telling[:8] or lines[-12:])
