"""`kindpull doctor`."""

import argparse
import textwrap

from rich.text import Text

from kindpull._config.settings import Settings
from kindpull._docker.doctor import Health, examine
from kindpull._host.errors import Exit
from kindpull._host.progress import console_for
from kindpull._host.redaction import Redactor
from kindpull._report.cleaning import clean_text

_STYLES = {
    Health.OK: "green",
    Health.WARNING: "yellow",
    Health.FAILED: "bold red",
    Health.UNKNOWN: "dim",
}
_HEALTH_WIDTH, _NAME_WIDTH = 9, 14


def doctor(_arguments: argparse.Namespace, settings: Settings) -> Exit:
    console = console_for()
    failed = []
    for name, result in examine(settings):
        detail = clean_text(f"{result.found}\n{result.remedy}".rstrip(), Redactor())
        console.print(
            Text.assemble(
                (result.health.ljust(_HEALTH_WIDTH), _STYLES[result.health]),
                name.ljust(_NAME_WIDTH),
                textwrap.indent(detail, " " * (_HEALTH_WIDTH + _NAME_WIDTH)).lstrip(),
            )
        )
        if result.health is Health.FAILED:
            failed.append(name)
    if failed:
        console.print(Text(f"\nFix these first: {', '.join(failed)}.", "bold red"))
        return Exit.ENVIRONMENT
    console.print(Text("\nNothing was found that would keep kindpull from running.", "green"))
    return Exit.PASSED
