"""One of the processes that `jobs.py` starts."""

import contextlib
import functools
import os
import queue
import sys
import threading
from multiprocessing.connection import Connection

from kindpull._cluster.lifecycle import existing_cluster
from kindpull._host.errors import InfrastructureError, KindpullError
from kindpull._host.logs import showing_logs
from kindpull._host.redaction import Redactor
from kindpull._host.signals import interruptible
from kindpull._report.cleaning import clean_text
from kindpull._scenarios.jobs import JobSetup
from kindpull._scenarios.rounds import Batch
from kindpull._scenarios.runner import Runner, with_runner
from kindpull._testing.run import Run


def serve(parent: Connection, setup: JobSetup) -> None:
    batches: queue.SimpleQueue[Batch] = queue.SimpleQueue()

    def listen() -> None:
        """If the parent is killed, another run may sweep the cluster. So this ends at once too."""
        with contextlib.suppress(EOFError, OSError):
            while True:
                batches.put(parent.recv())
        os._exit(1)

    def work(runner: Runner) -> None:
        run = None
        while batch := batches.get():
            run = run or Run(existing_cluster(setup.settings))
            for result in runner.results(run, batch):
                parent.send(result)
            parent.send(None)

    threading.Thread(target=listen, daemon=True).start()
    logs = showing_logs(functools.partial(clean_text, redactor=Redactor()))
    try:
        with logs if setup.verbose else contextlib.nullcontext():
            with_runner(setup.selection, work)
    except Exception as error:  # not every kind can be pickled
        said = str(error) if isinstance(error, KindpullError) else repr(error)
        parent.send(InfrastructureError(said))


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt, EOFError, ConnectionError), interruptible():
        connection = Connection(int(sys.argv[1]))
        serve(connection, connection.recv())
