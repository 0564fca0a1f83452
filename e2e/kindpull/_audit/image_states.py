"""What a pod's status tells of each of its images."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from kindpull._objects.images import parsed
from kindpull._objects.pods import Container
from kindpull._objects.trees import Tree, mapping, mappings, text

REFUSAL = re.compile(
    r"401 Unauthorized|403 Forbidden|pull access denied|authorization failed|insufficient_scope"
    r"|no basic auth credentials|authentication required|\b(unauthorized|denied): "
)
"""As containerd, CRI-O and Docker word it."""

_FAILURES = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
_LISTS = ("initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses")
_QUOTED = re.compile(r'image "(.*?)"')
_IMPORTED = re.compile(r"(docker://)?sha256:|(.*/)?import-\d{4}-\d\d-\d\d@")
"""A pulled image's ID names its repository. `kind load` and `ctr import` give one of these."""


class ImageState(Enum):
    WAITING = auto()
    PULLED = auto()
    SIDE_LOADED = auto()
    FAILING = auto()
    REFUSED = auto()

    @property
    def is_on_the_node(self) -> bool:
        return self in (ImageState.PULLED, ImageState.SIDE_LOADED)


def container_statuses(containers: Sequence[Container], status: Tree) -> list[Tree | None]:
    """An image volume has none, though it may have the name of a container."""
    named = {text(each, "name"): each for name in _LISTS for each in mappings(status, name)}
    return [named.pop(each.name, None) for each in containers]


def image_states(
    containers: Sequence[Container], statuses: Sequence[Tree | None], *, is_running: bool
) -> tuple[ImageState, ...]:
    failures: dict[str, ImageState] = {}
    for container, status in zip(containers, statuses, strict=True):
        waiting = mapping(status, "state", "waiting")
        if waiting.get("reason") in _FAILURES:
            message = text(waiting, "message")
            state = ImageState.REFUSED if REFUSAL.search(message) else ImageState.FAILING
            failures[_image_at_fault(message, containers) or container.image] = state
    return tuple(
        failures.get(each.image) or _otherwise(status, is_running=is_running)
        for each, status in zip(containers, statuses, strict=True)
    )


def _image_at_fault(message: str, containers: Sequence[Container]) -> str:
    """A container also waits for an image volume, which has no status of its own."""
    quoted = [each for each in map(parsed, _QUOTED.findall(message)) if each]
    return next((each.image for each in containers if parsed(each.image) in quoted), "")


def _otherwise(status: Tree | None, *, is_running: bool) -> ImageState:
    if image_id := text(status, "imageID"):
        return ImageState.SIDE_LOADED if _IMPORTED.match(image_id) else ImageState.PULLED
    has_begun = "waiting" not in mapping(status, "state") if status else is_running
    return ImageState.PULLED if has_begun else ImageState.WAITING
