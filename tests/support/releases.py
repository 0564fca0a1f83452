"""Takes earlier releases from the history, and compares their reports with today's."""

import subprocess
from pathlib import Path

FIRST_RELEASE, SECOND_RELEASE = RELEASES = ("7fa864c", "f15c3b2")
FREE_TO_CHANGE = {
    *("answer", "error", "fix", "message", "notes", "places", "remarks", "shows"),
    *("reproduce", "seconds", "watched_seconds"),
}
"""Only the type of these fields of a report is promised."""


def unpack_release(commit, folder):
    """Return the environment in which `python -m kindpull` is that release."""
    archive = subprocess.check_output(["git", "archive", commit], cwd=Path(__file__).parents[2])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return {"PYTHONPATH": str(Path(folder, "e2e"))}


def broken_fields(then, now, place="report"):
    """List what an earlier report has and today's lacks. Lists may grow, and be in any order."""
    if isinstance(then, dict) and isinstance(now, dict):
        found = []
        for key, value in then.items():
            if key not in now:
                found.append(f"{place}.{key} is gone")
            elif key not in FREE_TO_CHANGE or _json_type(value) is not _json_type(now[key]):
                found += broken_fields(value, now[key], f"{place}.{key}")
        return found
    if isinstance(then, list) and isinstance(now, list):
        found = []
        for number, item in enumerate(then):
            matches = (broken_fields(item, each, f"{place}[{number}]") for each in now)
            found += min(matches, key=len, default=[f"{place}[{number}] is gone"])
        return found
    is_same = then == now and _json_type(then) is _json_type(now)
    return [] if is_same else [f"{place} was {then!r}, and is {now!r}"]


def _json_type(value):
    return float if type(value) is int else type(value)
