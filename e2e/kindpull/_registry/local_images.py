"""Reads a user's own image, from the local Docker engine or from an archive."""

import contextlib
import json
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import docker.errors

from kindpull._docker.engine import architecture, docker_errors, engine
from kindpull._host.errors import UsageError
from kindpull._registry.oci import Blueprint, Layer


@contextlib.contextmanager
def local_image(source: str | Path) -> Iterator[Blueprint]:
    """The image in the archive at `source`, or else the engine's image of that name."""
    with tempfile.TemporaryDirectory(prefix="kindpull-") as folder:
        scratch = Path(folder)
        archive = Path(source) if Path(source).is_file() else _save(str(source), scratch)
        try:
            with tarfile.open(archive) as tar:
                blueprint = _read(tar, scratch)
        except (tarfile.TarError, LookupError, ValueError, TypeError, EOFError, OSError) as error:
            reason = "it is not a tar file" if isinstance(error, tarfile.ReadError) else error
            raise UsageError(
                f"Cannot read an image from {source}: {reason}.",
                "Give the output of `docker save IMAGE`, or an OCI archive, with one image in it.",
            ) from None
        yield blueprint


def _save(name: str, scratch: Path) -> Path:
    archive = scratch / "saved.tar"
    with docker_errors(f"save {name}"):
        try:
            image = engine().images.get(name)
        except docker.errors.APIError:
            raise UsageError(
                f"{name} is neither an image in the local Docker engine nor an archive file.",
                "Build or pull it first.",
            ) from None
        with archive.open("wb") as file:
            file.writelines(image.save())
    return archive


def _read(tar: tarfile.TarFile, scratch: Path) -> Blueprint:
    prefix = "./" if any(name.startswith("./") for name in tar.getnames()) else ""

    def member(name: str) -> IO[bytes]:
        if (file := tar.extractfile(prefix + name)) is None:
            raise ValueError(f"{name} is not a file")
        return file

    def blob(descriptor: dict[str, Any]) -> str:
        return "blobs/" + str(descriptor["digest"]).replace(":", "/")

    if prefix + "manifest.json" in tar.getnames():
        entry = _only(json.load(member("manifest.json")))
        config, layers = entry["Config"], entry["Layers"]
    else:
        manifest = json.load(member("index.json"))
        while "manifests" in manifest:
            wanted = (None, architecture())
            entries = manifest["manifests"]
            suitable = [e for e in entries if e.get("platform", {}).get("architecture") in wanted]
            manifest = json.load(member(blob(_only(suitable))))
        config, layers = blob(manifest["config"]), [blob(each) for each in manifest["layers"]]

    # Members are copied under names of our own, so none can land outside the scratch folder.
    paths = [scratch / str(number) for number in range(len(layers))]
    for name, path in zip(layers, paths, strict=True):
        with path.open("wb") as file:
            shutil.copyfileobj(member(name), file)
    return Blueprint(json.load(member(config)), tuple(map(Layer.of, paths)))


def _only(entries: list[dict[str, Any]]) -> dict[str, Any]:
    if len(entries) != 1:
        raise ValueError(f"it holds {len(entries)} images for this architecture")
    return entries[0]
