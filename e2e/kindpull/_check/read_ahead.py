"""Reads and renders the next release while the kubelet decides on this one's probes."""

import contextlib

from kindpull._charts.offline import OfflineCluster
from kindpull._charts.values import load_values
from kindpull._check.configuring import configure_offline
from kindpull._check.options import Options
from kindpull._check.release_specs import ReleaseSpec
from kindpull._check.sources import Sources, read_sources


class ReadAhead:
    """It asks no cluster, so a release learns nothing here of the one before it."""

    def __init__(self) -> None:
        self._due: ReleaseSpec | None = None
        self._read: tuple[Options, Sources] | None = None

    def expect(self, spec: ReleaseSpec | None) -> None:
        self._due = None if spec is None or spec.needs else spec

    def read(self) -> None:
        spec, self._due = self._due, None
        if spec is None:
            return
        options, settings = spec.options, spec.settings
        with contextlib.suppress(Exception):  # met again in the release's own turn, as its error
            values = load_values(options.values_files, options.assignments)
            sources = read_sources(options, values, settings, OfflineCluster(settings.kubernetes))
            configure_offline(sources, options)  # the renderers keep what this renders
            self._read = options, sources

    def take(self, options: Options) -> Sources | None:
        """Options that are only equal would not do: to Python, `--set a=1` is `--set a=true`."""
        return self._read[1] if self._read and self._read[0] is options else None
