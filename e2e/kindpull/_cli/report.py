"""`kindpull report`."""

import argparse

from kindpull._config.parsers import input_path
from kindpull._config.resolving import resolve_settings
from kindpull._config.settings import Settings
from kindpull._host.errors import UsageError
from kindpull._host.redaction import Redactor
from kindpull._host.signals import uninterrupted
from kindpull._report.cleaning import clean_text
from kindpull._report.merged.reading import SavedReport, read_report
from kindpull._report.merged.runs import runs_of
from kindpull._report.merged.table import merge
from kindpull._report.merged.write import MERGED_FORMS, write_merged
from kindpull._report.model import EXIT_CODES
from kindpull._report.write import check_destinations


def report(arguments: argparse.Namespace, _: Settings) -> int:
    files = list(dict.fromkeys(arguments.files))
    destinations = resolve_settings(vars(arguments), only=MERGED_FORMS)
    check_destinations(destinations, {f"the input {each}": each for each in files})

    saved: list[SavedReport] = []
    unreadable: list[str] = []
    for file in files:
        try:
            saved.append(read_report(input_path(file)))
        except UsageError as error:  # one broken upload should not cost the whole night's page
            unreadable.append(clean_text(str(error), Redactor()))

    merged = merge(runs_of(saved), unreadable)
    with uninterrupted():
        write_merged(merged, destinations)
    if unreadable:
        raise UsageError("\n".join(unreadable))
    return EXIT_CODES[merged.verdict]
