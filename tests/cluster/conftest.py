"""These tests share one real cluster. Those that break a cluster start their own."""

import os
import secrets

import pytest

from kindpull._cluster.lifecycle import take_down
from kindpull._testing.fixtures import RUN
from kindpull._testing.run import Run

_HOME = os.environ["HOME"]


@pytest.fixture(scope="session")
def _kindpull_run(cluster, pytestconfig):
    """Puts the plugin's own `sandbox` fixture on that cluster."""
    return pytestconfig.stash.setdefault(RUN, Run(cluster))


@pytest.fixture
def own_name(tmp_path, monkeypatch):
    """A name and a state folder for a test that starts, breaks or removes clusters."""
    name = f"own-{secrets.token_hex(3)}"
    monkeypatch.setenv("KINDPULL_NAME", name)
    monkeypatch.setenv("KINDPULL_STATE_DIR", str(tmp_path / "state"))
    yield name
    take_down(name)


@pytest.fixture
def real_home(pytester, monkeypatch):
    """pytester moves HOME, and with it the tools' cache and Docker's context."""
    monkeypatch.setenv("HOME", _HOME)
