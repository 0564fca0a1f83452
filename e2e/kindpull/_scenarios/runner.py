"""Runs the scenarios through pytest, in this process, untouched by any pytest configuration."""

import logging
import os
import shlex
from collections.abc import Callable, Generator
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


class Runner:
    """A pytest plugin. `start` gets the chosen scenarios, and returns a Run, or None.

    It may take out of that list those that its cluster cannot show.
    """

    def __init__(
        self,
        selection: Selection,
        start: Callable[[list[Scenario]], Run | None],
        finished: Callable[[ScenarioResult], None] = lambda _: None,
    ) -> None:
        self.fault: FaultReached | None = None
        self._selection = selection
        self._start = start
        self._finished = finished
        self._scenarios: dict[pytest.Item, Scenario] = {}
        self._result: ScenarioResult | None = None
        self._stopped_by: BaseException | None = None

    def run(self) -> None:
        """Raises what stopped it early: an interruption, or the environment's failure."""
        arguments = [
            *(str(_HERE), f"--config-file={_HERE / 'pytest.ini'}", f"--confcutdir={_HERE}"),
            *("-p", "kindpull._testing.plugin", "--capture=no"),
            *(f"-pno:{name}" for name in ("terminal", "cacheprovider", "faulthandler", "logging")),
            *self._selection.pytest_arguments(),
        ]
        with mock.patch.dict(os.environ, _ISOLATED):
            code = pytest.main(arguments, plugins=[self])
        if self._stopped_by:
            raise self._stopped_by
        if code not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            raise InfrastructureError(f"pytest could not run the scenarios (exit code {code}).")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._stopped_by = InfrastructureError(f"Cannot load a scenario:\n{report.longrepr}")

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if self._stopped_by:
            return True
        items = {Scenario.of(i): i for i in session.items if isinstance(i, pytest.Function)}
        try:
            chosen = self._selection.apply(list(items))
            if (run := self._start(chosen)) and chosen:
                self._scenarios = {items[scenario]: scenario for scenario in chosen}
                session.items = list(self._scenarios)
                session.config.stash[RUN] = run
                self._run_all(session)
        except Exception as error:  # pytest would print it as its own internal error
            self._stopped_by = error
        return True

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._stopped_by = excinfo.value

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

    def _run_all(self, session: pytest.Session) -> None:
        cluster = session.config.stash[RUN].cluster
        for item, following in zip(session.items, [*session.items[1:], None], strict=True):
            scenario = self._scenarios[item]
            self._result = replace(pending(scenario), outcome=ScenarioOutcome.PASSED, message="")
            _log.debug("scenario %s", scenario.id)
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            result = self._result
            if result.outcome is ScenarioOutcome.PASSED:
                self._finished(result)
                continue
            try:
                cluster.check_health()
            except InfrastructureError as error:  # the failure is then no verdict
                self._finished(replace(result, outcome=ScenarioOutcome.ERROR, message=str(error)))
                raise
            again = ["kindpull", "run", "-k", scenario.id, *cluster.flags_to_repeat()]
            self._finished(replace(result, reproduce=shlex.join(again)))
            if result.outcome is ScenarioOutcome.ERROR:
                raise InfrastructureError(f"{scenario.id} could not be run: {result.message}")


def pending(scenario: Scenario) -> ScenarioResult:
    return ScenarioResult(
        scenario.id,
        scenario.group,
        ScenarioOutcome.SKIPPED,
        0,
        scenario.shows,
        "It was not reached.",
    )
