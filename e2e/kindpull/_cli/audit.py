"""`kindpull audit`."""

import argparse

from kindpull._audit.run import run_audit
from kindpull._config.resolving import resolve_audit
from kindpull._config.settings import Settings
from kindpull._report.model import Report


def audit(arguments: argparse.Namespace, settings: Settings, report: Report) -> None:
    options, report.reproduce = resolve_audit(vars(arguments), settings)
    run_audit(options, settings.timeout, report)
