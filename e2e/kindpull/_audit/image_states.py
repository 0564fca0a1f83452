"""Reads the state of each image from a pod's status."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from kindpull._audit.refusals import is_refusal
from kindpull._objects.images import parsed
from kindpull._objects.pods import Container
from kindpull._objects.trees import Tree, mapping, mappings, text

_PULL_ERRORS = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
_STATUS_LISTS = ("initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses")
_QUOTED_IMAGE = re.compile(r'image "(.*?)"')
_IMPORTED_ID = re.compile(r"(docker://)?sha256:|(.*/)?import-\d{4}-\d\d-\d\d@")
"""A pulled image's ID names its repository. `kind load` and `ctr import` give one of these."""


class ImageState(Enum):
    WAITING = auto()
    PULLED = auto()
    IMPORTED = auto()
    FAILING = auto()
    REFUSED = auto()

    @property
    def is_on_the_node(self) -> bool:
        return self in (ImageState.PULLED, ImageState.IMPORTED)


def container_statuses(containers: Sequence[Container], status: Tree) -> list[Tree | None]:
    """Return each container's status. An image volume has none, even under a container's name."""
    named = {text(each, "name"): each for name in _STATUS_LISTS for each in mappings(status, name)}
    return [named.pop(each.name, None) for each in containers]


def image_states(
    containers: Sequence[Container], statuses: Sequence[Tree | None], *, is_running: bool
) -> tuple[ImageState, ...]:
    failures: dict[str, ImageState] = {}
    for container, status in zip(containers, statuses, strict=True):
        waiting = mapping(status, "state", "waiting")
        if waiting.get("reason") in _PULL_ERRORS:
            message = text(waiting, "message")
            image = _failing_image(message, containers) or container.image
            is_refused = is_refusal(message, image)
            failures[image] = ImageState.REFUSED if is_refused else ImageState.FAILING
    return tuple(
        failures.get(each.image) or _state_without_error(status, is_running=is_running)
        for each, status in zip(containers, statuses, strict=True)
    )


def _failing_image(message: str, containers: Sequence[Container]) -> str:
    """Return the image that a waiting message names, which may be that of an image volume."""
    quoted = [each for each in map(parsed, _QUOTED_IMAGE.findall(message)) if each]
    return next((each.image for each in containers if parsed(each.image) in quoted), "")


def _state_without_error(status: Tree | None, *, is_running: bool) -> ImageState:
    if image_id := text(status, "imageID"):
        return ImageState.IMPORTED if _IMPORTED_ID.match(image_id) else ImageState.PULLED
    has_started = "waiting" not in mapping(status, "state") if status else is_running
    return ImageState.PULLED if has_started else ImageState.WAITING
