"""Runs one command, and turns whatever ends it into a message, reports and an exit code."""

import argparse
import contextlib
import functools
import importlib
import os
import time
import traceback
from collections.abc import Callable

from kindpull._config.resolving import resolve_settings
from kindpull._host.errors import Exit, KindpullError
from kindpull._host.logs import showing_logs
from kindpull._host.progress import say, silence_closed_output
from kindpull._host.redaction import Redactor
from kindpull._host.signals import Interrupted, interruptible, uninterrupted
from kindpull._report.cleaning import clean_text
from kindpull._report.model import Basis, Report
from kindpull._report.provenance import provenance_of
from kindpull._report.write import check_destinations, write_reports

_REPORTING = ("run", "check", "audit")
_BASELINE_FLAGS = {"--baseline": "baseline", "--write-baseline": "write_baseline"}


def dispatch(arguments: argparse.Namespace) -> int:
    """Each command is the function of its name in the module of its name."""
    redactor = Redactor()
    logs = showing_logs(functools.partial(clean_text, redactor=redactor))
    with interruptible(), logs if arguments.verbose else contextlib.nullcontext():
        return _guarded(lambda: _execute(arguments, redactor), redactor)


def _execute(arguments: argparse.Namespace, redactor: Redactor) -> int:
    name = "list_scenarios" if getattr(arguments, "list", False) else arguments.command

    def command(*extra: Report) -> int | None:
        settings = resolve_settings(vars(arguments))
        module = importlib.import_module(f"kindpull._cli.{arguments.command}")
        code: int | None = getattr(module, name)(arguments, settings, *extra)
        return code

    if name not in _REPORTING:
        return command() or Exit.PASSED
    # On their own, so that a fault in another setting still replaces an earlier run's reports.
    outputs = ("json", "junit", "html", "artifacts", *("sarif", "patch") * (name == "check"))
    destinations = resolve_settings(vars(arguments), only=outputs)
    baselines = {flag: getattr(arguments, key, None) for flag, key in _BASELINE_FLAGS.items()}
    check_destinations(destinations, baselines)
    is_predicted = name == "audit" or getattr(arguments, "predict", False)
    basis = Basis.PREDICTED if is_predicted else Basis.OBSERVED
    report, started = Report(name, basis=basis, redactor=redactor), time.monotonic()
    report.provenance = provenance_of(getattr(arguments, "paths", ()))
    code = _guarded(lambda: command(report) or report.exit_code, redactor, report)
    report.seconds = time.monotonic() - started
    with uninterrupted():
        write_reports(report, destinations)
    return code


def _guarded(action: Callable[[], int], redactor: Redactor, report: Report | None = None) -> int:
    try:
        return action()
    except BrokenPipeError:  # as under `| head`
        silence_closed_output()
        return 141
    except (Exception, KeyboardInterrupt) as error:
        if os.environ.get("KINDPULL_DEBUG"):
            say(redactor.redact(traceback.format_exc()))
        message, code = _describe(error)
    say(clean_text(f"kindpull: {message}", redactor), "red")
    if report:
        report.error = message
    return code


def _describe(error: BaseException) -> tuple[str, int]:
    match error:
        case KindpullError() | Interrupted():
            return str(error), error.exit_code
        case KeyboardInterrupt():
            return "Interrupted.", 130
        case OSError(filename=path) if path:
            remedy = "KINDPULL_CACHE_DIR and KINDPULL_STATE_DIR say where kindpull writes."
            return f"Cannot use {path}: {error.strerror}.\n{remedy}", Exit.ENVIRONMENT
    bug = "This is a bug in kindpull. KINDPULL_DEBUG=1 shows where."
    return f"{type(error).__name__}: {error}\n{bug}", Exit.ENVIRONMENT
