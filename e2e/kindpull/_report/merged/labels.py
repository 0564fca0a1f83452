"""Names each run by what tells it from the others."""

from collections.abc import Callable, Sequence

from kindpull._report import digest
from kindpull._report.cleaning import one_line
from kindpull._report.merged.runs import Run

_SHOWN_APART = ("--kubernetes", "--policy", "--predict")
_LONGEST = 60


def labels_of(runs: Sequence[Run]) -> list[tuple[str, ...]]:
    def other_arguments(run: Run) -> str:
        peers = [each for each in runs if each.report.command == run.report.command]
        own = " ".join(
            f"{flag} {value}".strip()
            for flag, value in run.invocation.arguments
            if flag not in _SHOWN_APART
            and any((flag, value) not in each.invocation.arguments for each in peers)
        )
        return own if len(own) <= _LONGEST else f"{own[:_LONGEST]}..."

    wherever_they_differ: list[Callable[[Run], str]] = [
        lambda run: run.report.command,
        lambda run: run.policy,
        lambda run: run.report.basis,
        lambda run: run.report.provenance.architecture,
        other_arguments,
    ]
    only_for_namesakes: list[Callable[[Run], str]] = [
        lambda run: digest.charts(run.report),
        lambda run: digest.commit(run.report),
        lambda run: run.report.cluster.runtime,
        lambda run: run.files[0],
    ]
    labels = [[run.kubernetes] for run in runs]
    for fact in wherever_they_differ:
        if len(set(values := [fact(run) for run in runs])) > 1:
            labels = [[*label, value] for label, value in zip(labels, values, strict=True)]
    for fact in only_for_namesakes:
        pairs = list(zip(labels, map(fact, runs), strict=True))
        labels = [
            [*label, value] if any(a == label and b != value for a, b in pairs) else label
            for label, value in pairs
        ]
    return [
        tuple(filter(None, map(one_line, label))) or (one_line(run.report.command),)
        for label, run in zip(labels, runs, strict=True)
    ]
