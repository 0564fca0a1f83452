"""Progress on standard error: a spinner on a terminal, plain lines anywhere else."""

import contextlib
import functools
import os
import sys
import time
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from kindpull._host.redaction import redact


@functools.cache
def console() -> Console:
    return Console(
        stderr=True,
        markup=False,
        emoji=False,
        highlight=False,
        soft_wrap=True,
        color_system=None if os.environ.get("NO_COLOR") else "auto",
    )


def say(message: str, style: str = "") -> None:
    console().print(Text(redact(message), style=style))


@contextlib.contextmanager
def step(doing: str) -> Iterator[None]:
    """Show a long step while it runs, and on a terminal how long it took."""
    if not sys.stderr.isatty() or os.environ.get("CI"):
        say(f"{doing} ...")
        yield
        return
    started = time.monotonic()
    with console().status(Text(doing)):
        yield
    took = f" {time.monotonic() - started:.1f} s"
    console().print(Text.assemble(("✓ ", "green"), doing, (took, "dim")))
