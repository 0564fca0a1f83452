"""`kindpull check`."""

import argparse

from kindpull._check.run import run_check
from kindpull._config.project import resolve_check
from kindpull._config.settings import Settings
from kindpull._report.model import Basis, Report


def check(arguments: argparse.Namespace, settings: Settings, report: Report) -> None:
    config = resolve_check(vars(arguments), settings)
    report.basis = Basis.PREDICTED if config.options.predict else Basis.OBSERVED
    report.reproduce, report.may_be_empty = config.reproduce, config.options.shard != (1, 1)
    run_check(config, report)
