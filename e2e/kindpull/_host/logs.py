"""`-v`. Each module logs to the logger of its own name, and this shows what they log."""

import contextlib
import logging
from collections.abc import Callable, Iterator

from kindpull._host.progress import say


class _Terminal(logging.Handler):
    def __init__(self, clean: Callable[[str], str]) -> None:
        super().__init__()
        self._clean = clean
        self.setFormatter(logging.Formatter("%(asctime)s.%(msecs)03d %(message)s", "%H:%M:%S"))

    def emit(self, record: logging.LogRecord) -> None:
        # One line each, which the time begins: no name from the input can pose as a CI command.
        line = self._clean(self.format(record)).replace("\n", "\\n").replace("##[", "# #[")
        say(line, "dim")


@contextlib.contextmanager
def showing_logs(clean: Callable[[str], str]) -> Iterator[None]:
    """Only kindpull's own: its libraries would log headers and bodies."""
    logger, handler = logging.getLogger("kindpull"), _Terminal(clean)
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def is_verbose() -> bool:
    return any(isinstance(each, _Terminal) for each in logging.getLogger("kindpull").handlers)
