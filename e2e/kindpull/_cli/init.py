"""`kindpull init`."""

import argparse
import json
import os
from collections.abc import Mapping
from pathlib import Path

from kindpull._check.run import loader_for
from kindpull._config.project import shared_options
from kindpull._config.project_files import OWN_FILE, project_files
from kindpull._config.settings import Settings
from kindpull._host.errors import UsageError
from kindpull._report.cleaning import one_line
from kindpull._sources.discovery import discover

_HEADER = """\
# `kindpull check` checks each release here. Any of its flags can be set for one, or here for all.

# Say which images need a secret. Then all others are public.
# private = ["registry.example.com/*"]

# Also check the workloads that the values switch off.
# explore = true

# A release that does not render is reported as not checked. Without this line it is an error.
discovered = true
"""


def init(_: argparse.Namespace, settings: Settings) -> None:
    file = Path(OWN_FILE)
    listing = (each.path for each in project_files(Path.cwd()) if each.table.get("release"))
    for path in [file] if os.path.lexists(file) else (p for p in listing if p.parent == Path.cwd()):
        raise UsageError(f"{path} is there already.", "Edit it, or move it away first.")
    shared = shared_options({}, settings)
    found = discover([Path()], shared, loader_for(Path.cwd()))
    count = len(found.tables)
    left_out = [one_line(ascii(each)[1:-1]) for each in found.left_out]
    blocks = [_HEADER, *map(_as_toml, found.tables)]
    blocks += ["".join(f"# Left out: {each}.\n" for each in left_out)] if left_out else []
    try:
        _create(file, "\n".join(blocks))
    except OSError as error:
        raise UsageError(f"Cannot write {file.absolute()}: {error.strerror}.") from None
    print(f"Wrote {file} with {count} release{'s' * (count > 1)}.")
    print(*(f"Left out: {each}.\n" for each in left_out), sep="", end="")
    print("Name your private registry in it, then run `kindpull check --predict`.")


def _create(file: Path, text: str) -> None:
    """Make a new file whole, or not at all."""
    file.touch(exist_ok=False)
    try:
        file.write_text(text, encoding="utf-8", errors="replace")
    except OSError:
        file.unlink()
        raise


def _as_toml(table: Mapping[str, object]) -> str:
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in table.items())
    return "[[release]]\n" + "".join(lines).replace("\x7f", r"\u007f")
