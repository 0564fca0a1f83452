"""A kustomization as a source of releases. kustomize builds a scratch copy of it."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from kindpull._charts.quoting import kustomizes_words
from kindpull._config.options import Options
from kindpull._config.tools import KUSTOMIZE
from kindpull._host.commands import CommandError, run
from kindpull._host.errors import UsageError
from kindpull._host.text import check_size
from kindpull._objects.files import kustomization_at
from kindpull._objects.manifests import as_first_written, read_objects
from kindpull._objects.resources import Origin
from kindpull._sources.kustomize_charts import helm_flags
from kindpull._sources.kustomize_copy import Edit, ScratchCopy
from kindpull._sources.kustomize_origins import asking_for_origins, traced
from kindpull._sources.release import Contents
from kindpull._sources.source import Source

_THE_WAY_THERE = re.compile(r"(?m)^.*recursed accumulation of path ")


def build(file: Path, options: Options, edit: Edit | None = None) -> Contents:
    """Build a kustomization. `edit` changes its data first. A path counts from its folder."""
    with scratch_copy(str(file), options) as copy:
        folder = copy.add(
            file.parent, lambda data: asking_for_origins(edit(data) if edit else data)
        )
        built = kustomize(copy, folder)
    origin = Origin(str(file), file.absolute())
    found = read_objects(built, origin, options.namespace)
    own = traced(found, folder, copy.originals, lambda _: origin)
    return Contents(manifests=as_first_written(list(own)))


@contextlib.contextmanager
def scratch_copy(what: str, options: Options, tool: str = "Kustomize") -> Iterator[ScratchCopy]:
    """Yield an empty copy, and turn a tool's failure on it into an error about the user's files."""
    with tempfile.TemporaryDirectory(prefix="kindpull-") as name:
        copy = ScratchCopy(Path(name).resolve(), options, kustomize)
        try:
            yield copy
        except CommandError as error:
            innermost = _THE_WAY_THERE.sub("In ", copy.as_the_users(error.output))
            said = kustomizes_words(innermost) or f"It {error.problem}."
            raise UsageError(
                f"{what} does not build. {tool} says:\n{said}",
                "If it needs flags or plugins, pipe `kustomize build` into `kindpull check -`.",
            ) from None
        except OSError as error:
            raise UsageError(f"{what} cannot be copied to be built: {error}.") from None


def kustomize(copy: ScratchCopy, folder: Path) -> str:
    """Return what a folder of the copy builds."""
    program = KUSTOMIZE.path(copy.options.settings)
    flags = helm_flags(copy.scratch, copy.options) if copy.has_charts else []
    flags.append("--load-restrictor=LoadRestrictionsNone")
    return run_on(copy, [program.absolute(), "build", *flags, folder])


def run_on(copy: ScratchCopy, command: Sequence[str | Path]) -> str:
    """Run a tool with none of this process's variables, no cluster, and no git to clone with."""
    own = dict.fromkeys(("HOME", "TMPDIR"), str(copy.scratch))
    own |= {"PATH": str(copy.scratch / "no-programs"), "KUBECONFIG": os.devnull, "GOGC": "400"}
    timeout = max(copy.options.settings.timeout, 60)
    built = run(command, timeout=timeout, env={**dict.fromkeys(os.environ), **own})
    check_size(len(built), "What a kustomization builds")
    return built


SOURCE = Source(finds=kustomization_at, reads=build)
