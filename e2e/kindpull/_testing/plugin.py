"""The pytest plugin's hooks. Every pytest run loads this, so it imports nothing but pytest."""

import pickle
from collections.abc import Generator
from typing import Any

import pytest

from kindpull._testing.fixtures import (
    KEEP_FAILED,
    RESULTS,
    _kindpull_run,
    kindpull_cluster,
    sandbox,
)

__all__ = ["_kindpull_run", "kindpull_cluster", "sandbox"]

_USED_BY_WORKERS = pytest.StashKey[bool]()
_UNWRITTEN = pytest.StashKey[str]()
"""Why a report could not be written."""


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("kindpull").addoption(
        KEEP_FAILED,
        action="store_true",
        help="keep each failed test's sandbox, and the cluster, and say how to look at them",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "kubelet_policy(policy=None, exclusive=False): the kubelet's credential verification "
        "policy for this test, and whether the test has the cluster to itself",
    )


@pytest.hookimpl(wrapper=True, tryfirst=True)  # outermost, to see what xfail has made of a failure
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    results = item.config.stash.get(RESULTS, None)
    if results and "_kindpull_run" in getattr(item, "fixturenames", ()):
        results.record(item, call, report)
    return report


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    if sent := getattr(node, "workeroutput", {}).get("kindpull"):
        results = pickle.loads(sent)
        if (joined := node.config.stash.setdefault(RESULTS, results)) is not results:
            joined.add(results)
        node.config.stash[_USED_BY_WORKERS] = True


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    """xdist's workers leave the cluster to their controller, or a late one would start another."""
    config = session.config
    if (results := config.stash.get(RESULTS, None)) is None:
        return
    if hasattr(config, "workeroutput"):
        config.workeroutput["kindpull"] = pickle.dumps(results)
        return
    from kindpull._host.errors import KindpullError
    from kindpull._testing.run import finish_for_workers, report_settings

    if config.stash.get(_USED_BY_WORKERS, False):
        finish_for_workers(config)
    # xdist also calls a run interrupted that `-x` has stopped.
    is_interrupted = session.exitstatus == pytest.ExitCode.INTERRUPTED and not session.testsfailed
    try:
        results.write(report_settings(config), is_interrupted=is_interrupted)
    except KindpullError as error:
        config.stash[_UNWRITTEN] = str(error)
        session.exitstatus = session.exitstatus or pytest.ExitCode.INTERNAL_ERROR


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if (results := config.stash.get(RESULTS, None)) is None:
        return
    if results.header:
        terminalreporter.write_line(results.header)
    if problem := config.stash.get(_UNWRITTEN, ""):
        terminalreporter.write_line(f"kindpull: {problem}", red=True)
    for instructions in results.kept:
        terminalreporter.write_line(f"\n{instructions}")
