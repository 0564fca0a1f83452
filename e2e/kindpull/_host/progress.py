"""The terminal. Progress goes to standard error: a spinner on a terminal, else plain lines."""

import contextlib
import functools
import itertools
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import TextIO

from rich.console import Console
from rich.text import Text

from kindpull._host.errors import UsageError
from kindpull._host.redaction import mask_known_shapes

_QUIET_SECONDS = 5


def console_for(stream: TextIO | None = None, *, stderr: bool = False) -> Console:
    """It prints text as it is given: nothing is wrapped, and nothing is read as markup."""
    return Console(
        file=stream,
        stderr=stderr,
        markup=False,
        emoji=False,
        highlight=False,
        soft_wrap=True,
        color_system=None if os.environ.get("NO_COLOR") else "auto",
    )


@functools.cache
def console() -> Console:
    return console_for(stderr=True)


def say(message: str, style: str = "") -> None:
    console().print(Text(mask_known_shapes(message), style=style))


def require_standard_output() -> None:
    if sys.stdout is None:
        raise UsageError("Standard output is closed.", "To discard it, redirect it to /dev/null.")


def silence_closed_output() -> None:
    """Python flushes standard output again as it exits, and would then change the exit code."""
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextlib.contextmanager
def step(doing: str) -> Iterator[None]:
    """Show a long step while it runs, and on a terminal how long it took."""
    if _is_plain():
        say(f"{doing} ...")
        yield
        return
    started = time.monotonic()
    with console().status(Text(doing)):
        yield
    took = f" {time.monotonic() - started:.1f} s"
    console().print(Text.assemble(("✓ ", "green"), doing, (took, "dim")))


@contextlib.contextmanager
def counting(doing: str) -> Iterator[Callable[[int, int | None], None]]:
    """A bar. Tell it how many more are done, and how many are left if that is known."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    if _is_plain():
        say(f"{doing} ...")
    columns = doing, BarColumn(), MofNCompleteColumn()
    with Progress(*columns, console=console(), transient=True, disable=_is_plain()) as bar:
        task, done = bar.add_task(doing, total=None), 0

        def advance(more: int, left: int | None) -> None:
            nonlocal done
            done += more
            bar.update(task, completed=done, total=done + (left or 0))

        yield advance


def ticker(what: str) -> Callable[[], None]:
    """Count each call, and say the count every few seconds. Short work says nothing."""
    count, last = itertools.count(1), time.monotonic()

    def tick() -> None:
        nonlocal last
        done = next(count)
        if time.monotonic() - last > _QUIET_SECONDS:
            last = time.monotonic()
            say(f"{done} {what} ...", "dim")

    return tick


def _is_plain() -> bool:
    return not sys.stderr.isatty() or bool(os.environ.get("CI"))
