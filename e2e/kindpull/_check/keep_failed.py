"""`--keep-failed`: plays a release's life again, and stops for good at its first denial."""

import contextlib
import shlex
from collections.abc import Callable, Iterator, Sequence

from kindpull._analysis.notes import Note, Topic
from kindpull._analysis.outcomes import PodResult
from kindpull._check.one_pass import Life, Pass
from kindpull._check.results import Results
from kindpull._config.options import Options
from kindpull._config.settings import Settings
from kindpull._executors.steps import KeepingExecutor
from kindpull._host.errors import InfrastructureError
from kindpull._host.progress import say

OpenForKeeping = Callable[[Options], contextlib.AbstractContextManager[KeepingExecutor]]


def keep_first_fault(results: Sequence[Results], open_executor: OpenForKeeping) -> Iterator[Note]:
    """Yield the commands with which to look at it, and to try an edit."""
    for release in results:
        for done in release.passes:
            if denied := done.judged.first_denial:
                yield from _keep(done, denied, open_executor, release.reproduce)
                return
    if any(not each.ignored for release in results for each in release.findings):
        yield Note(Topic.IDLE_SETTING, "--keep-failed, because no pod was denied")


def _keep(
    done: Pass, denied: PodResult, open_executor: OpenForKeeping, again: str
) -> Iterator[Note]:
    options, owner = done.release.options, denied.template.owner
    say(f"Going back to where {owner.ref} is denied")
    with open_executor(options) as executor:
        outcomes = Life.of(done.graph, done.release).outcomes(executor)
        pods = (each for each in outcomes if isinstance(each, PodResult) and each.denied)
        same = (p for p in pods if p.phase == denied.phase and _is_the_same(p, denied))
        if not (pod := next(same, None)):
            raise InfrastructureError(f"{owner.ref} was not denied again, so nothing is kept.")
        kept = executor.keep(pod.template)
    name = options.settings.name
    cluster = [] if name == Settings.name else ["--name", name]
    place = ["-n", pod.template.namespace, kept.pod]
    lines = (
        shlex.join([*kept.kubectl, "describe", "pod", *place]),
        shlex.join(["kindpull", "explain", *cluster, *place]),
        f"{shlex.join([*shlex.split(again), *cluster])}  # tries your edit",
        f"{shlex.join(['kindpull', 'down', *cluster])}  # removes the cluster",
    )
    yield from (Note(Topic.KEPT, line, str(owner.ref)) for line in lines)


def _is_the_same(one: PodResult, other: PodResult) -> bool:
    """A chart may name a workload at random, and all operands have one origin."""
    if one.template.owner.origin.by_operator:
        return one.template.id == other.template.id
    return one.template.place == other.template.place
