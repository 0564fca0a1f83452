"""The little of a runtime's error or a program's log that says what went wrong."""

import contextlib
import json
import re

from kindpull._objects.trees import mapping

_MOST_LINES = 5
_WIDEST = 240
_WRAPPING = re.compile(
    r"(?s).*(?:error during container init|unable to start container process): |: unknown$"
)
_NO_PROGRAM = re.compile(r'exec: \\?"(.+?)\\?": (?:executable file not found|stat .*no such file)')
_TELLING = re.compile(
    r"(?i)^[EFW][0-9]{4} |\b(error|fatal|panic|warn\w*|fail\w*|cannot|unable|denied|forbidden"
    r"|refused|missing|invalid|unknown|no|not|waiting)\b"
)
_STACK_FRAME = re.compile(r"\s|goroutine [0-9]|created by |[\w./@-]+\.[\w.()*\[\]]+(\(.*\))?$")
_VARYING = re.compile(r"[0-9a-fA-F.:-]*[0-9][0-9a-fA-F.:-]*")
_JSON_FIELDS = ("level", "severity", "msg", "message", "error", "err")


def reason_in(message: str) -> str:
    """One line, from the kubelet's or runc's account of a container that did not start."""
    if found := _NO_PROGRAM.search(message):
        return f"its image has no {found[1]}"
    return _shortened(" ".join(_WRAPPING.sub("", message).split()))


def telling_lines(log: str) -> list[str]:
    """The last complaints and the last line, each once, with JSON reduced to its message."""
    lines = [each for each in log.splitlines() if each and not _STACK_FRAME.match(each)]
    latest: dict[str, str] = {}
    for line in map(_plain, reversed(lines)):
        latest.setdefault(gist(line), line)
    newest_first = list(latest.values())
    ranked = sorted(newest_first, key=lambda e: not (e is newest_first[0] or _TELLING.search(e)))
    chosen = [e for e in ranked[:_MOST_LINES] if _TELLING.search(e) or e in newest_first[:2]]
    return [_shortened(each) for each in reversed(newest_first) if each in chosen]


def gist(line: str) -> str:
    """The same for lines that differ only in their times, counts and IDs."""
    return _VARYING.sub("0", line)


def _plain(line: str) -> str:
    with contextlib.suppress(ValueError, RecursionError):
        fields = mapping(json.loads(line))
        if fields.keys() & {"msg", "message"}:
            line = ": ".join(str(fields[key]) for key in _JSON_FIELDS if fields.get(key))
    return " ".join(line.split())


def _shortened(line: str) -> str:
    """At a space, so that no credential is cut in two before it is masked."""
    return line if len(line) <= _WIDEST else f"{line[:_WIDEST].rpartition(' ')[0]} ..."
