"""Builds the node and registry images from Debian and conda-forge packages.

A tag holds a hash of the image's inputs, and `docker load` sets it last, so an image that has
its tag is whole and current.
"""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from kindpull._cluster import debian
from kindpull._cluster.node_binaries import CONTROL_PLANE
from kindpull._docker.engine import architecture, docker_errors, engine, has_image
from kindpull._host import packages
from kindpull._host.errors import UsageError
from kindpull._host.folders import cache_folder, data_path
from kindpull._host.locks import FileLock
from kindpull._host.progress import say, step
from kindpull._registry.oci import IDLE, Blueprint, Layer, write_archive, write_layer

VERSION_LABEL = "dev.kindpull.built"
DNS_LABEL = "dev.kindpull.coredns"

_KUBERNETES_PACKAGES = ("kubernetes-node", "kubernetes-server", "kubernetes-client")
_COREDNS = "1.8.4"
_COREDNS_PATH = "usr/local/bin/coredns"
_PLATFORMS = {"amd64": "linux-64", "arm64": "linux-aarch64"}


def node_tag(version: str) -> str:
    overlay = [name.encode() + path.read_bytes() for name, path in _overlay().items()]
    parts = f"{_COREDNS} {debian.CONTAINERD_SUITE}"
    inputs = debian.short_hash(debian.system_hash().encode(), parts.encode(), *overlay)
    return f"kindpull.test/node:v{version}-{inputs}"


def registry_tag() -> str:
    return f"kindpull.test/registry:{debian.system_hash()}"


def build_node(version: str) -> str:
    tag = node_tag(version)
    with _workshop() as scratch:
        if not has_image(tag):
            binaries, coredns = _kubernetes(version), _coredns()
            system, containerd = debian.system(scratch), debian.containerd(scratch)
            extras = containerd | ({_COREDNS_PATH: coredns} if coredns else {})
            with step(f"Building the node image for Kubernetes {version}"):
                _load(tag, _node(version, binaries, extras, system, scratch), scratch)
    return tag


def build_registry() -> str:
    tag = registry_tag()
    with _workshop() as scratch:
        if not has_image(tag):
            layer = Layer.of(debian.system(scratch) / "registry.tar")
            runtime = {"Entrypoint": ["docker-registry"], "Volumes": {"/var/lib/registry": {}}}
            _load(tag, Blueprint.of([layer], architecture(), **runtime), scratch)
    return tag


@contextlib.contextmanager
def _workshop() -> Iterator[Path]:
    """An empty folder, and the sole right to build."""
    scratch = cache_folder() / "build" / "unfinished"
    with FileLock(scratch.with_name(".lock")).held("another kindpull to finish building images"):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _kubernetes(version: str) -> Path:
    try:
        return packages.install(_KUBERNETES_PACKAGES, version, _PLATFORMS.get(architecture()))
    except packages.NoSuchPackage:
        remedy = (
            "Choose 1.34.3 or 1.33.4, or use --images pull. --node-binaries takes a newer kubelet."
            if architecture() == "amd64"
            else "--images build works only on amd64. Use --images pull."
        )
        cause = f"Cannot build: conda-forge has no Kubernetes {version} for {architecture()}."
        raise UsageError(cause, remedy) from None


def _coredns() -> Path | None:
    try:
        return packages.install(["coredns"], _COREDNS, _PLATFORMS.get(architecture())) / "coredns"
    except packages.NoSuchPackage:
        say(f"conda-forge has no CoreDNS for {architecture()}, so this node will have no DNS")
        return None


def _node(
    version: str, binaries: Path, extras: dict[str, Path], system: Path, scratch: Path
) -> Blueprint:
    def image(*layers: Layer, **runtime: object) -> Blueprint:
        return Blueprint.of(layers, architecture(), **runtime)

    def programs(*names: str) -> dict[str, Path]:
        return {f"usr/local/bin/{name}": binaries / name for name in names}

    shell, etcd, iptables = (Layer.of(system / f"{n}.tar") for n in ("shell", "etcd", "iptables"))
    proxy = write_layer(scratch / "proxy.tar", programs("kube-proxy"))
    preloaded = {
        "pause:3.10": image(shell, Entrypoint=IDLE),
        "etcd:3.5.16-0": image(etcd),
        f"kube-proxy:v{version}": image(iptables, proxy),
        **{f"{name}:v{version}": image(shell, Cmd=[name]) for name in CONTROL_PLANE},
    }
    with (scratch / "images.tar").open("wb") as file:
        write_archive(file, {f"registry.k8s.io/{name}": each for name, each in preloaded.items()})
    kubernetes: dict[str, Path | bytes] = {
        **programs("kubeadm", "kubelet", "kubectl", *CONTROL_PLANE),
        **extras,
        **_overlay(),
        "kind/images.tar": scratch / "images.tar",
        "kind/version": f"v{version}".encode(),
    }
    return image(
        Layer.of(system / "system.tar"),
        write_layer(scratch / "kubernetes.tar", kubernetes),
        Entrypoint=["/usr/local/bin/entrypoint"],
        Env=["PATH=/usr/local/bin:/usr/sbin:/usr/bin", "container=docker"],
        StopSignal="SIGRTMIN+3",
        Labels={VERSION_LABEL: version}
        | ({DNS_LABEL: _COREDNS} if _COREDNS_PATH in extras else {}),
    )


def _load(tag: str, image: Blueprint, scratch: Path) -> None:
    with (scratch / "load.tar").open("w+b") as file, docker_errors(f"load {tag}"):
        write_archive(file, {tag: image})
        file.seek(0)
        engine().images.load(file)


def _overlay() -> dict[str, Path]:
    root = data_path("manifests/node/root")
    return {str(p.relative_to(root)): p for p in sorted(root.rglob("*")) if p.is_file()}
