"""`kindpull check`."""

import argparse
from pathlib import Path

from kindpull._check.run import loader_for, refuse_failed_releases, run_check
from kindpull._config.project import (
    is_the_listed_project,
    resolve_check,
    resolve_found,
    shared_options,
)
from kindpull._config.settings import Settings
from kindpull._patching.run import add_fixes, root_of
from kindpull._report.model import Basis, Report
from kindpull._sources.discovery import discover
from kindpull._sources.layout import must_be_searched


def check(arguments: argparse.Namespace, settings: Settings, report: Report) -> None:
    flags, paths = vars(arguments), list(map(Path, arguments.paths))
    loader, left_out = loader_for(Path.cwd()), list[str]()
    if not any(map(must_be_searched, paths)):
        config = resolve_check(flags, settings)
    elif is_the_listed_project(paths):
        config = resolve_check(flags | {"paths": []}, settings)
    else:
        found = discover(paths, shared_options(flags, settings), loader)
        config, left_out = resolve_found(flags, settings, found.tables), found.left_out
    report.basis = Basis.PREDICTED if config.options.predict else Basis.OBSERVED
    report.reproduce, report.may_be_empty = config.reproduce, config.options.shard != (1, 1)
    loader, report.root = loader.at(config.root), root_of(config)
    run_check(config, report, loader, left_out)
    if settings.patch or settings.sarif:
        add_fixes(config, report, loader.memo)
    refuse_failed_releases(report)
