"""Sends the merged report to the terminal and to every destination that was asked for."""

import functools
import sys
from collections.abc import Callable

from kindpull._config.parsers import STANDARD_OUTPUT
from kindpull._config.settings import Settings
from kindpull._host.errors import InfrastructureError
from kindpull._host.redaction import Redactor
from kindpull._report import github
from kindpull._report.html import render_page
from kindpull._report.merged.job_summary import merged_blocks
from kindpull._report.merged.junit import render_merged_junit
from kindpull._report.merged.table import Merged
from kindpull._report.merged.terminal import print_merged
from kindpull._report.write import files_of, noting_failure, origin_of, save

_RENDERERS: dict[str, Callable[[Merged], str]] = {
    "junit": render_merged_junit,
    "html": lambda merged: render_page("merged.html", merged=merged),
}
MERGED_FORMS = tuple(_RENDERERS)


def write_merged(merged: Merged, settings: Settings) -> None:
    """Write every form. Any that failed are raised as one InfrastructureError, after the rest."""
    files = files_of(settings)
    problems: list[str] = []
    writing = functools.partial(noting_failure, problems, Redactor())

    for name, path in files.items():
        with writing(f"{origin_of(settings, name)} to {path}"):
            save(path, _RENDERERS[name](merged))
    stream = sys.stderr if STANDARD_OUTPUT in files.values() else sys.stdout
    with writing("the summary"), github.commands_paused(stream):
        print_merged(merged, stream)
    if github.on_actions():
        with writing("the job summary"):
            github.append_job_summary(merged_blocks(merged))
    if problems:
        raise InfrastructureError("\n".join(problems))
