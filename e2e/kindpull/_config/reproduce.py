"""The line that repeats a command, with no credential in it."""

import re
import shlex
from collections.abc import Iterator, Sequence

from kindpull._config.option import Layer, Option, declared
from kindpull._config.options import CommonOptions
from kindpull._config.settings import Settings


def reproduce_line(
    command: str, options: CommonOptions, typed: Layer, of_settings: Sequence[Layer]
) -> str:
    """Repeat the flags that were typed, and the settings that bear on a verdict from any layer."""
    words = ["kindpull", command, *typed.values.get("paths", ())]
    for option in (each for each in declared(options) if each.help):
        words += _words(option, typed, options)
    for option in (each for each in declared(Settings) if command in each.commands):
        given = [each for each in of_settings if each.values.get(option.key) is not None]
        words += _words(option, given[-1], options) if given else ()
    return shlex.join(words)


def keeping_the_fault(line: str) -> str:
    """Return a check's line so that it leaves a real cluster at the first denied pod."""
    return re.sub(r" --(predict|keep-failed)(?= |$)", "", line) + " --keep-failed"


def _words(option: Option, layer: Layer, options: CommonOptions) -> Iterator[str]:
    if option.show is None:
        return
    for typed in layer.typed(option):
        if option.metavar:
            for shown in option.show(typed, options):
                yield from (option.short or option.flag, shown)
        else:
            yield option.flag
