"""What a registry's name says about its images."""

import functools

from kindpull._host.documents import parse
from kindpull._host.folders import data_path
from kindpull._objects.images import is_within


def is_on_a_public_host(image: str) -> bool:
    return _is_listed(image, "public")


def is_on_a_mixed_host(image: str) -> bool:
    """Such a host serves both public and private images."""
    return _is_listed(image, "mixed")


@functools.lru_cache(maxsize=2**14)
def _is_listed(image: str, kind: str) -> bool:
    return any(is_within(image, glob) for glob in _registries()[kind])


@functools.cache
def _registries() -> dict[str, list[str]]:
    file = data_path("manifests/check/registries.yaml")
    return dict(parse(file.read_text(), file.name)[0].data)
