"""A kustomization as a source of releases. kubectl builds it, and is given no cluster."""

import os
from dataclasses import replace
from pathlib import Path

from kindpull._charts.quoting import kustomizes_words
from kindpull._config.options import Options
from kindpull._config.tools import KUBECTL
from kindpull._host.commands import CommandError, run
from kindpull._host.errors import UsageError
from kindpull._host.text import check_size
from kindpull._objects.files import kustomization_at
from kindpull._objects.manifests import as_first_written, read_objects
from kindpull._objects.resources import Origin
from kindpull._sources.release import Contents
from kindpull._sources.source import Source


def _build(file: Path, options: Options) -> Contents:
    settings, namespace = options.settings, options.namespace
    try:
        built = run(
            [KUBECTL.path(settings), "kustomize", file.parent.absolute()],
            timeout=max(settings.timeout, 60),
            env={"KUBECONFIG": os.devnull},
        )
    except CommandError as error:
        raise UsageError(
            f"{file} does not build. Kustomize says:\n{kustomizes_words(error.output) or error}",
            "If it needs flags or plugins, pipe `kustomize build` into `kindpull check -`.",
        ) from None
    check_size(len(built), f"What {file} builds")
    origin = Origin(str(file), file.absolute())
    found = read_objects(built, origin, namespace)
    return Contents(manifests=as_first_written([replace(each, origin=origin) for each in found]))


SOURCE = Source(finds=kustomization_at, reads=_build)
