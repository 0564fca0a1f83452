"""The pytest plugin's hooks. Every pytest run loads this, so it imports nothing but pytest."""

from typing import Any

import pytest

from kindpull._testing.fixtures import RUN, _kindpull_run, kindpull_cluster, sandbox

__all__ = ["_kindpull_run", "kindpull_cluster", "sandbox"]

_USED_BY_WORKERS = pytest.StashKey[bool]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "kubelet_policy(policy=None, exclusive=False): the kubelet's credential verification "
        "policy for this test, and whether the test has the cluster to itself",
    )


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    if getattr(node, "workeroutput", {}).get("kindpull"):
        node.config.stash[_USED_BY_WORKERS] = True


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    """xdist's workers leave the cluster to their controller, or a late one would start another."""
    if session.config.stash.get(_USED_BY_WORKERS, False):
        from kindpull._testing.run import finish_for_workers

        finish_for_workers(session.config)


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if run := config.stash.get(RUN, None):
        terminalreporter.write_line(run.summary)
