"""The first release, taken from the history."""

import subprocess
from pathlib import Path

FIRST_RELEASE = "7fa864c"


def unpack_first_release(folder):
    """Returns the environment in which `python -m kindpull` is that release."""
    archive = subprocess.check_output(
        ["git", "archive", FIRST_RELEASE], cwd=Path(__file__).parents[2]
    )
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return {"PYTHONPATH": str(Path(folder, "e2e"))}
