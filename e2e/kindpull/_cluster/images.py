"""Chooses the node and registry images. Everything after this choice is one code path."""

import io
import re
import tarfile
from collections.abc import Callable
from dataclasses import dataclass

import docker.errors

from kindpull._cluster import image_build
from kindpull._cluster.image_pull import pull
from kindpull._config.settings import Settings
from kindpull._docker.engine import docker_errors, engine, has_image, remove_container
from kindpull._docker.privileged import require_privileged
from kindpull._host.errors import InfrastructureError, UsageError
from kindpull._host.progress import say
from kindpull._host.versions import DEFAULT_BUILT, DEFAULT_OFFICIAL, require_supported

# From kind's release notes. The first of a minor version stands for it, and the default leads.
_OFFICIAL_NODES = {
    DEFAULT_OFFICIAL: "452d707d4862f52530247495d180205e029056831160e22870e37e3f6c1ac31f",
    "1.35.1": "05d7bcdefbda08b4e038f644c4df690cdac3fba8b06f8289f30e10026720a1ab",
    "1.35.8": "07b2536e30b803ed61d1677a79df6115f798ce64c80f9e22f6ed45afd09323c0",
    "1.36.4": "099e049362a1526b2db71494e1947aae99bd16290d7c895f2b7ea312e3cbfaed",
    "1.36.1": "3489c7674813ba5d8b1a9977baea8a6e553784dab7b84759d1014dbd78f7ebd5",
    "1.37.0": "a1ed56cfb0e7b93589bdf97c8cd566405a265939e3620fc4f5de89adff580ae5",
    "1.34.3": "08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48",
    "1.34.11": "44e222ee2132dab25ff87301682f89eb82c7880ea3a1bf543bfe9708fd08d67d",
    "1.33.7": "d26ef333bdb2cbe9862a0f7c3803ecc7b4303d8cea8e814b481b09949d353040",
}
_BUILT_NODES = (DEFAULT_BUILT, "1.33.4")
_OFFICIAL_REGISTRY = (
    "registry:2.8.3@sha256:a3d8aaa63ed8681a604f1dea0aa03f100d5895b6a58ace528858a7b332415373"
)


@dataclass(frozen=True)
class NodeImage:
    name: str
    id: str
    version: str
    built: bool
    """Whether kindpull built it, under whatever name it has now."""
    has_coredns: bool = False
    """As a service of the node. An official image has kubeadm's pods instead."""


@dataclass(frozen=True)
class _Candidates:
    what: str
    official: str
    built: str
    build: Callable[[], str]


def choose_images(settings: Settings) -> tuple[NodeImage, str]:
    """The node image and the registry image's name, pulled or built if need be."""
    if wanted := settings.kubernetes:
        require_supported(wanted)
    chooser = _Chooser(settings.images)
    if settings.node_image:
        name = _given(settings.node_image, settings.images)
    else:
        version = _completed(wanted, _BUILT_NODES)
        official = official_node(wanted)
        if "@" not in official and settings.images != "build":
            say(
                f"{official} may never have been published. kindpull knows "
                f"{', '.join(sorted(_OFFICIAL_NODES))}; kind's release notes list the others."
            )
        built = image_build.node_tag(version)
        name = chooser.choose(
            _Candidates("node", official, built, lambda: image_build.build_node(version))
        )
    node = _describe(name)
    require_supported(node.version)
    if wanted and not is_version(node.version, wanted):
        raise UsageError(
            f"The node image {name} has Kubernetes {node.version}, not {wanted}.",
            "Give either --node-image or --kubernetes.",
        )
    tag, build = image_build.registry_tag(), image_build.build_registry
    return node, chooser.choose(_Candidates("registry", _OFFICIAL_REGISTRY, tag, build))


def announced_version(settings: Settings) -> str | None:
    """What the settings say of the version, before any image is there to be asked."""
    tagged = re.search(r":v(1\.\d+\.\d+)[^/]*$", settings.node_image or "")
    return settings.kubernetes or (tagged[1] if tagged else None)


def official_node(wanted: str | None) -> str:
    version = _completed(wanted, tuple(_OFFICIAL_NODES))
    digest = _OFFICIAL_NODES.get(version)
    return f"kindest/node:v{version}" + (f"@sha256:{digest}" if digest else "")


def is_version(version: str, wanted: str) -> bool:
    return f"{version}.".startswith(f"{wanted}.")


def _completed(wanted: str | None, known: tuple[str, ...]) -> str:
    if wanted is None:
        return known[0]
    fallback = wanted if wanted.count(".") == 2 else f"{wanted}.0"
    return next((version for version in known if is_version(version, wanted)), fallback)


class _Chooser:
    def __init__(self, source: str) -> None:
        self._may_pull = source != "build"
        self._may_build = source != "pull"

    def choose(self, image: _Candidates) -> str:
        allowed = [image.official] * self._may_pull + [image.built] * self._may_build
        name, how = next(filter(has_image, allowed), None), "already here"
        if name is None:
            require_privileged(None)  # find that out before a long download
            name, how = (
                (image.official, "pulled") if self._pull(image) else (image.build(), "built")
            )
        say(f"Using the {image.what} image {name.partition('@')[0]} ({how})")
        return name

    def _pull(self, image: _Candidates) -> bool:
        if self._may_pull:
            try:
                pull(image.official)
            except InfrastructureError as error:
                if not self._may_build:
                    remedy = "Where no registry can be reached, use --images build."
                    raise InfrastructureError(error.cause, remedy) from None
                say(f"{error.cause}\nBuilding the {image.what} image from packages instead")
                self._may_pull = False
        return self._may_pull


def _given(name: str, source: str) -> str:
    try:
        present = has_image(name)
    except InfrastructureError as error:
        if "invalid reference" not in error.cause:
            raise
        raise UsageError(f"The node image {name!r} is not a valid image name.") from None
    if not present:
        remedy = "Check its name, or leave --node-image out to let kindpull choose."
        if source == "build":
            cause = f"The node image {name} is not here, and --images build pulls nothing."
            raise UsageError(cause, remedy)
        try:
            pull(name)
        except InfrastructureError as error:
            cause = f"The node image {name} is not here. {error.cause}"
            raise UsageError(cause, remedy) from None
    return name


def _describe(name: str) -> NodeImage:
    with docker_errors(f"inspect {name}"):
        details = engine().images.get(name).attrs
        labels = (details.get("Config") or {}).get("Labels") or {}
        built = labels.get(image_build.VERSION_LABEL)
        version, has_coredns = built or _version_inside(name), image_build.DNS_LABEL in labels
        return NodeImage(name, details["Id"], version, bool(built), has_coredns)


def _version_inside(name: str) -> str:
    container = engine().containers.create(name, entrypoint="unused", network_disabled=True)
    try:
        chunks, _ = container.get_archive("/kind/version")
        with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as tar:
            file = tar.extractfile("version")
            text = file.read().decode(errors="replace") if file else ""
    except docker.errors.NotFound:
        text = ""
    finally:
        remove_container(container)
    if found := re.match(r"v(1\.\d+\.\d+)", text):
        return found[1]
    raise UsageError(
        f"{name} is not a kind node image: it has no Kubernetes version in /kind/version.",
        "Give an image such as kindest/node:v1.35.0, or leave --node-image out.",
    )
