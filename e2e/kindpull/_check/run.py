"""One check, from the input to the filled-in report."""

import contextlib

from kindpull._check import reporting
from kindpull._check.options import Options
from kindpull._check.release import Release
from kindpull._check.trial.ledger import Ledger
from kindpull._check.trial.life import Life
from kindpull._check.trial.record import Record
from kindpull._check.trial.stage import Stage
from kindpull._cluster.lifecycle import using_cluster
from kindpull._host.policy import DEFAULT_POLICY
from kindpull._host.settings import Settings
from kindpull._pulls import control
from kindpull._registry.local_images import local_image
from kindpull._report.model import Report


def run_check(options: Options, settings: Settings, report: Report) -> None:
    release = Release(options, settings, report.notes.append)
    with contextlib.ExitStack() as stack:
        own_images = {own: stack.enter_context(local_image(own.local)) for own in options.images}
        cluster = stack.enter_context(using_cluster(settings))
        # Exclusive, because the input chooses its own namespaces and cluster-wide names.
        stack.enter_context(cluster.hold(DEFAULT_POLICY, exclusive=True))
        report.cluster = cluster.facts()
        ledger = Ledger(cluster)  # first, since it undoes what a killed check left
        control.prove(cluster)
        record = Record()
        try:
            Life(Stage(cluster, ledger, options.public, own_images, record), release, options).run()
        except BaseException:
            reporting.fill(report, record, release, options, whole=False)
            raise
        reporting.fill(report, record, release, options, whole=True)
