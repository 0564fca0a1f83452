"""A flag that changed nothing is likely to be misspelt.

Each has a note for that case, kept beside whether it was used.
"""

from collections.abc import Collection, Container, Iterable

from kindpull._analysis.codes import Ignore
from kindpull._analysis.notes import Note, Topic
from kindpull._objects.images import is_within, matches_glob
from kindpull._objects.node_credentials import matches_images


def glob_flags(
    images: Collection[str],
    public: Iterable[str],
    private: Iterable[str],
    node_credentials: Iterable[str],
) -> dict[Note, bool]:
    return {
        glob_note(flag, glob): any(matches(image, glob) for image in images)
        for flag, globs, matches in (
            ("--public", public, matches_glob),
            ("--private", private, is_within),
            ("--node-credentials", node_credentials, lambda i, glob: matches_images([glob], i)),
        )
        for glob in globs
    }


def glob_note(flag: str, glob: str) -> Note:
    return Note(Topic.IDLE_FLAG, f"{flag} {glob}")


def ignore_flags(given: Iterable[Ignore], used: Container[Ignore]) -> dict[Note, bool]:
    return {Note(Topic.IDLE_IGNORE, f"--ignore {each}"): each in used for each in given}
