"""A helmfile as a source of releases."""

from pathlib import Path

from kindpull._config.options import Options
from kindpull._host.errors import UsageError
from kindpull._objects.files import helmfile_at
from kindpull._sources.release import Contents
from kindpull._sources.source import Source


def _read(path: Path, options: Options) -> Contents:
    raise UsageError(f"{path} is a helmfile.", "Pipe `helmfile template` into `kindpull check -`.")


SOURCE = Source(finds=helmfile_at, reads=_read)
