"""Runs pytest-kind's KindCluster in a process of its own.

That class writes to the working directory and to the terminal, and has no time limit. A child
process gives it a private folder, captures its output and can be stopped.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path


def _end_with_parent(parent: int) -> None:
    """A killed kindpull must not leave kind racing with the next one."""
    while os.getppid() == parent:
        time.sleep(0.1)
    os.killpg(0, signal.SIGKILL)


def main(name: str, kubeconfig: str, image: str, kind: str, config: str) -> int:
    threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()
    from pytest_kind import KindCluster

    try:
        KindCluster(name, Path(kubeconfig), image, Path(kind)).create(config)
    except subprocess.CalledProcessError as error:
        return error.returncode
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
