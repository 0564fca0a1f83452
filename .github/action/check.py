"""The action's main step: turns its inputs into a `kindpull check`, and that into its outputs."""

import hashlib
import os
import secrets
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from kindpull._cli.main import main
from kindpull._host.errors import Exit, UsageError
from kindpull._report.model import EXIT_CODES, Verdict

KEPT = Path(os.environ["RUNNER_TEMP"], "kindpull", "kept")
VERDICTS = {code: verdict for verdict, code in EXIT_CODES.items()}


def given(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper()}", "").strip()


def lines_of(name: str) -> list[str]:
    return [each.strip() for each in given(name).split("\n") if each.strip()]


def arguments(files: dict[str, Path]) -> Iterator[str]:
    """The paths come first, so that no flag of `args` takes one for its value."""
    yield from (f"./{each}" if each.startswith("-") else each for each in lines_of("paths"))
    for name in ("predict", "online"):
        if given(name).lower() not in ("true", "false", ""):
            raise UsageError(f"The input `{name}` must be true or false.")
        if given(name).lower() == "true":
            yield f"--{name}"
    yield from (f"--private={each}" for each in lines_of("private"))
    yield from (f"--{name}={file}" for name, file in files.items())
    try:
        yield from shlex.split(given("args"))
    except ValueError as error:
        raise UsageError(f"The input `args` cannot be split into words: {error}.") from None


def check(files: dict[str, Path]) -> int:
    """It runs in this process, so a cancellation reaches it."""
    try:
        return main(["check", *arguments(files)])
    except UsageError as error:
        print(f"::error title=kindpull::{error}", file=sys.stderr)
        return Exit.USAGE
    except SystemExit as stopped:  # argparse has said why
        return int(stopped.code or 0)


def written_at(file: Path) -> int:
    """Return 0 unless there is something in it."""
    try:
        found = file.stat()
    except OSError:
        return 0
    return found.st_mtime_ns if found.st_size else 0


def digest_of_what_is_kept() -> str:
    """Their names tell when a tool, a chart or a download is new."""
    shutil.rmtree(KEPT / "kindpull" / "downloads", ignore_errors=True)  # the tools' archives
    names = sorted(os.fsencode(each.relative_to(KEPT)) for each in KEPT.rglob("*"))
    return hashlib.sha256(b"\0".join(names)).hexdigest()[:16]


def run() -> int:
    os.environ.setdefault("KINDPULL_CACHE_DIR", str(KEPT / "kindpull"))
    files = {name: Path(given(name)).absolute() for name in ("sarif", "patch") if given(name)}
    before = {name: written_at(file) for name, file in files.items()}
    code = int(check(files))
    outputs = {
        "exit-code": code,
        "verdict": VERDICTS.get(code, Verdict.ERROR),
        **{name: file for name, file in files.items() if written_at(file) not in (0, before[name])},
        "kept": digest_of_what_is_kept(),
    }
    end = secrets.token_hex(16)
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as stream:
        stream.writelines(f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items())
    return code


if __name__ == "__main__":
    sys.exit(run())
