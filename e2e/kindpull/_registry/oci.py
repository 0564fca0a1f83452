"""Images as plain data, so that they can be made and pushed without `docker build`."""

import functools
import hashlib
import io
import json
import tarfile
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json"
TEMPORARY = "dev.kindpull.temporary"
"""The annotation that tells a check's manifest from one that the user pushed."""
_CONFIG_TYPE = "application/vnd.oci.image.config.v1+json"
_LAYER_TYPE = "application/vnd.oci.image.layer.v1.tar"
_COMPRESSIONS = {b"\x1f\x8b": "+gzip", b"\x28\xb5": "+zstd"}

IDLE = ("/bin/sh", "-c", "trap 'exit 0' TERM; sleep 2147483647 & wait")
"""Runs until it is told to stop. A bare `sleep` would ignore SIGTERM as process 1."""


@dataclass(frozen=True)
class Layer:
    path: Path
    digest: str
    media_type: str

    @classmethod
    def of(cls, path: Path) -> "Layer":
        with path.open("rb") as file:
            compression = _COMPRESSIONS.get(file.read(2), "")
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return cls(path, f"sha256:{digest}", _LAYER_TYPE + compression)


@dataclass(frozen=True)
class Blueprint:
    """An image's content, before it has a name."""

    config: Mapping[str, Any]
    layers: tuple[Layer, ...]
    is_temporary: bool = False

    @classmethod
    def of(cls, layers: Sequence[Layer], architecture: str, **runtime: object) -> "Blueprint":
        """From uncompressed layers. `runtime` holds Cmd, Entrypoint, Labels and the like."""
        config = {
            "architecture": architecture,
            "os": "linux",
            "config": {"Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"], **runtime},
            "rootfs": {"type": "layers", "diff_ids": [layer.digest for layer in layers]},
        }
        return cls(config, tuple(layers))

    def renewed(self) -> "Blueprint":
        """The same image under a new ID. The kubelet keeps its records by ID, not by name."""
        runtime = dict(self.config.get("config") or {})
        runtime["Labels"] = {**(runtime.get("Labels") or {}), "dev.kindpull.id": uuid.uuid4().hex}
        return replace(self, config={**self.config, "config": runtime})

    @functools.cached_property
    def config_blob(self) -> bytes:
        return json.dumps(self.config).encode()

    @property
    def id(self) -> str:
        return digest_of(self.config_blob)

    @functools.cached_property
    def manifest_blob(self) -> bytes:
        layers = [
            {"mediaType": each.media_type, "digest": each.digest, "size": each.path.stat().st_size}
            for each in self.layers
        ]
        config = _descriptor(_CONFIG_TYPE, self.config_blob)
        manifest = {"schemaVersion": 2, "mediaType": MANIFEST_TYPE, "config": config}
        annotations = {"annotations": {TEMPORARY: "true"}} if self.is_temporary else {}
        return json.dumps({**manifest, "layers": layers, **annotations}).encode()


def digest_of(blob: bytes) -> str:
    return f"sha256:{hashlib.sha256(blob).hexdigest()}"


def write_layer(path: Path, files: Mapping[str, Path | bytes]) -> Layer:
    """Files in a `bin` folder are made executable, because a wheel does not keep modes."""
    with path.open("wb") as file:
        _write_tar(file, files)
    return Layer.of(path)


def write_archive(file: io.BufferedIOBase, images: Mapping[str, Blueprint]) -> None:
    """Write named images in a form that both `docker load` and `ctr images import` read."""
    files: dict[str, Path | bytes] = {}
    for_containerd, for_docker = [], []
    for name, image in images.items():
        files[_blob(image.id)] = image.config_blob
        files[_blob(digest_of(image.manifest_blob))] = image.manifest_blob
        layers = {_blob(layer.digest): layer.path for layer in image.layers}
        files |= layers
        annotations = {"annotations": {"io.containerd.image.name": name}}
        for_containerd.append(_descriptor(MANIFEST_TYPE, image.manifest_blob) | annotations)
        for_docker.append({"Config": _blob(image.id), "RepoTags": [name], "Layers": list(layers)})
    files["oci-layout"] = json.dumps({"imageLayoutVersion": "1.0.0"}).encode()
    files["index.json"] = json.dumps({"schemaVersion": 2, "manifests": for_containerd}).encode()
    files["manifest.json"] = json.dumps(for_docker).encode()
    _write_tar(file, files)


def _write_tar(file: io.BufferedIOBase, files: Mapping[str, Path | bytes]) -> None:
    with tarfile.open(fileobj=file, mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.mode = 0o755 if "bin/" in name else 0o644
            member.size = content.stat().st_size if isinstance(content, Path) else len(content)
            with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as source:
                tar.addfile(member, source)


def _descriptor(media_type: str, blob: bytes) -> dict[str, Any]:
    return {"mediaType": media_type, "digest": digest_of(blob), "size": len(blob)}


def _blob(digest: str) -> str:
    return f"blobs/{digest.replace(':', '/')}"
