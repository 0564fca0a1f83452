import functools
import os
import secrets
import subprocess
import sys

import pytest

from kindpull._cluster.lifecycle import take_down, using_cluster
from kindpull._config.resolving import resolve_settings

pytest.register_assert_rewrite("support")

KINDPULL = [sys.executable, "-m", "kindpull"]


@pytest.fixture(scope="session", autouse=True)
def _outside_github():
    """Or the reports would write to the real job's summary."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("GITHUB_ACTIONS", "GITHUB_BASE_REF"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def kindpull():
    """Runs the command as a user would."""

    def run(*arguments, stdin="", env=None, cwd=None):
        return subprocess.run(
            [*KINDPULL, *map(str, arguments)],
            input=stdin,
            env=os.environ | (env or {}),
            cwd=cwd,
            capture_output=True,
            text=isinstance(stdin, str),
            timeout=1800,
            check=False,
        )

    return run


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """Export KINDPULL_NAME to use a cluster that `kindpull up` has started, without xdist."""
    own = "KINDPULL_NAME" not in os.environ or "PYTEST_XDIST_WORKER" in os.environ
    with pytest.MonkeyPatch.context() as patch:
        if own:
            patch.setenv("KINDPULL_NAME", f"test-{secrets.token_hex(3)}")
            patch.setenv("KINDPULL_STATE_DIR", str(tmp_path_factory.mktemp("state")))
        settings = resolve_settings({"keep": True})
        try:
            with using_cluster(settings) as started:
                yield started
        finally:
            if own:
                take_down(settings.name)


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """Gives the environment in which `python -m kindpull` is the release of a commit."""
    from support.releases import unpack_release  # after its rewriting is registered

    return functools.cache(lambda commit: unpack_release(commit, tmp_path_factory.mktemp(commit)))
