import os
import subprocess
import sys

import pytest

KINDPULL = [sys.executable, "-m", "kindpull"]


@pytest.fixture(scope="session", autouse=True)
def _outside_github():
    """Or the reports would write to the real job's summary."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("GITHUB_ACTIONS", raising=False)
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
            timeout=840,
            check=False,
        )

    return run
