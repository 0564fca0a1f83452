"""What a registry's name says about its images."""

import functools

from kindpull._host.documents import parse
from kindpull._host.folders import data_path
from kindpull._objects.images import is_within


def has_only_public_images(image: str) -> bool:
    """Tell whether the image's host is known to serve every image with no login."""
    return _is_listed(image, "public")


def has_both_kinds_of_image(image: str) -> bool:
    """Tell whether the image's host is known to serve public and private images."""
    return _is_listed(image, "mixed")


@functools.lru_cache(maxsize=2**14)
def _is_listed(image: str, kind: str) -> bool:
    return any(is_within(image, glob) for glob in _registries()[kind])


@functools.cache
def _registries() -> dict[str, list[str]]:
    file = data_path("manifests/check/registries.yaml")
    return dict(parse(file.read_text(), file.name)[0].data)
