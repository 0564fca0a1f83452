"""Runs the scenarios through pytest, in this process, untouched by any pytest configuration."""

import logging
import os
import shlex
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from kindpull._host.errors import InfrastructureError, KindpullError
from kindpull._report.model import Evidence, MatrixCell, ScenarioOutcome, ScenarioResult
from kindpull._scenarios.selection import Scenario, Selection
from kindpull._testing.assertions import FaultReached
from kindpull._testing.fixtures import RUN
from kindpull._testing.run import Run

CELL = pytest.StashKey[MatrixCell]()
EVIDENCE = pytest.StashKey[Evidence | None]()
"""A cell brings its own, since its batch has ended by the time it is judged."""

_HERE = Path(__file__).parent
_ISOLATED = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": ""}

_log = logging.getLogger(__name__)


def with_runner(selection: Selection, use: Callable[["Runner"], None]) -> None:
    """`use` is called from within pytest, once that has loaded the scenarios."""
    arguments = [
        *(str(_HERE), f"--config-file={_HERE / 'pytest.ini'}", f"--confcutdir={_HERE}"),
        *("-p", "kindpull._testing.plugin", "--capture=no"),
        *(f"-pno:{name}" for name in ("terminal", "cacheprovider", "faulthandler", "logging")),
        *selection.pytest_arguments(),
    ]
    loop = _TestLoop(selection, use)
    with mock.patch.dict(os.environ, _ISOLATED):
        code = pytest.main(arguments, plugins=[loop])
    if loop.stopped_by:
        raise loop.stopped_by
    if code not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        raise InfrastructureError(f"pytest could not run the scenarios (exit code {code}).")


class _TestLoop:
    """A pytest plugin that takes the place of pytest's own loop."""

    def __init__(self, selection: Selection, use: Callable[["Runner"], None]) -> None:
        self.stopped_by: BaseException | None = None
        self._selection, self._use = selection, use

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.stopped_by = InfrastructureError(f"Cannot load a scenario:\n{report.longrepr}")

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        try:
            if not self.stopped_by:
                self._use(Runner(session, self._selection))
        except Exception as error:  # pytest would print it as its own internal error
            self.stopped_by = error
        return True

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.stopped_by = excinfo.value


class Runner:
    def __init__(self, session: pytest.Session, selection: Selection) -> None:
        self._session = session
        self._items = {Scenario.of(i): i for i in session.items if isinstance(i, pytest.Function)}
        self._result: ScenarioResult | None = None
        self.scenarios = selection.apply(list(self._items))
        self.fault: FaultReached | None = None
        session.config.pluginmanager.register(self)

    def results(self, run: Run, batch: Sequence[Scenario]) -> Iterator[ScenarioResult]:
        """If the environment fails, that is raised after the result that it spoilt."""
        items: list[pytest.Item] = [self._items[scenario] for scenario in batch]
        self._session.items, self._session.config.stash[RUN] = items, run
        for scenario, item, following in zip(batch, items, [*items[1:], None], strict=True):
            self._result = replace(pending(scenario), outcome=ScenarioOutcome.PASSED, message="")
            _log.debug("scenario %s", scenario.id)
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            result = self._result
            if result.outcome is ScenarioOutcome.PASSED:
                yield result
                continue
            try:
                run.cluster.check_health()
            except InfrastructureError as error:  # the failure is then no verdict
                yield replace(result, outcome=ScenarioOutcome.ERROR, message=str(error))
                raise
            again = ["kindpull", "run", "-k", scenario.id, *run.cluster.flags_to_repeat()]
            yield replace(result, reproduce=shlex.join(again))
            if result.outcome is ScenarioOutcome.ERROR:
                raise InfrastructureError(f"{scenario.id} could not be run: {result.message}")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        assert self._result
        error = call.excinfo.value if call.excinfo else None
        self._result = replace(
            self._result,
            seconds=self._result.seconds + call.duration,
            cell=item.stash.get(CELL, None),
        )
        if isinstance(error, FaultReached):
            self.fault = error
        elif error and self._result.outcome is ScenarioOutcome.PASSED:
            run = item.config.stash[RUN]
            failed = isinstance(error, AssertionError | pytest.fail.Exception)
            self._result = replace(
                self._result,
                outcome=ScenarioOutcome.FAILED if failed else ScenarioOutcome.ERROR,
                message=(str(error) if failed or isinstance(error, KindpullError) else repr(error)),
                evidence=item.stash.get(EVIDENCE, None) or run.evidence(),
            )
        return (yield)


def pending(scenario: Scenario) -> ScenarioResult:
    return ScenarioResult(
        scenario.id,
        scenario.group,
        ScenarioOutcome.SKIPPED,
        0,
        scenario.shows,
        "It was not reached.",
    )
