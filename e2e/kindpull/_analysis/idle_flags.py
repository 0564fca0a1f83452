"""A flag that changed nothing is likely to be misspelt, so the report names it."""

from collections.abc import Collection, Container, Iterator

from kindpull._analysis.notes import Note, Topic
from kindpull._config.codes import Ignore
from kindpull._config.options import CommonOptions
from kindpull._objects.images import is_within
from kindpull._objects.node_credentials import matches_images


def idle_flags(
    options: CommonOptions, images: Collection[str], used_ignores: Container[Ignore]
) -> Iterator[Note]:
    yield from (Note(Topic.IDLE_SETTING, each) for each in options.unused)
    for flag, globs, matches in (
        ("--public", options.public, is_within),
        ("--private", options.private, is_within),
        ("--node-credentials", options.node_credentials, lambda i, glob: matches_images([glob], i)),
    ):
        idle = (glob for glob in globs if not any(matches(image, glob) for image in images))
        yield from (Note(Topic.IDLE_FLAG, f"{flag} {glob}") for glob in idle)
    unused = (each for each in options.ignores if each not in used_ignores)
    yield from (Note(Topic.IDLE_IGNORE, f"--ignore {each}") for each in unused)
