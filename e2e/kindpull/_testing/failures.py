"""The text of a failed expectation about pods."""

from collections.abc import Sequence

from kindpull._kube.api import Object
from kindpull._pulls.workspace import Workspace


def describe_failure(
    space: Workspace, pods: Sequence[Object], expected: str, seen: str, cause: str
) -> str:
    moments = space.evidence.timeline(pods)
    events = [f"{m.source}: {m.text}" for m in moments if m.source != "registry"]
    answers = [m.text for m in moments if m.source == "registry"]
    sections = {
        "Seen": [seen],
        "Events": events[-15:] or ["none"],
        "Registry": answers[-8:] or ["not asked"],
        "Likely cause": [cause] if cause else [],
    }
    lines = [
        f"  {title + ':' if number == 0 else '':14}{line}"
        for title, section in sections.items()
        for number, line in enumerate(section)
    ]
    return space.redactor.redact("\n".join([f"Expected {expected}", *lines]))
