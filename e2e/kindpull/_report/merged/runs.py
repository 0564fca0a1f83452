"""Joins the shards of each run."""

import functools
import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from kindpull._report.merged.invocation import Invocation
from kindpull._report.merged.reading import SavedReport
from kindpull._report.model import Report, Verdict, worst_verdict

_MOST_NUMBERS = 8


@dataclass(frozen=True)
class Run:
    shards: dict[int, SavedReport]
    invocation: Invocation

    @functools.cached_property
    def report(self) -> Report:
        """The results of all its shards, with the facts of one that came to know its cluster."""
        parts = [self.shards[number].report for number in sorted(self.shards)]
        base = max(parts, key=lambda each: bool(each.cluster.kubelet_version))
        provenance = replace(
            base.provenance,
            started=min(each.provenance.started for each in parts),
            dirty=any(each.provenance.dirty for each in parts),
        )
        return replace(
            base,
            provenance=provenance,
            scenarios=[one for each in parts for one in each.scenarios],
            workloads=[one for each in parts for one in each.workloads],
            findings=[one for each in parts for one in each.findings],
            releases=[one for each in parts for one in each.releases],
            charts=sorted({one for each in parts for one in each.charts}),
            made_by_hand=sorted({one for each in parts for one in each.made_by_hand}),
            notes=list(dict.fromkeys(one for each in parts for one in each.notes)),
            images=[],
            seconds=sum(each.seconds for each in parts),
        )

    @property
    def files(self) -> list[str]:
        return [self.shards[number].file for number in sorted(self.shards)]

    @property
    def lacks_a_shard(self) -> bool:
        return len(self.shards) < self.invocation.shard_count

    @property
    def verdict(self) -> Verdict:
        # One shard of a check may pass with no workload, but not all of them.
        is_whole = not self.lacks_a_shard and (self.report.scenarios or self.report.workloads)
        own = Verdict.PASS if is_whole else Verdict.INCOMPLETE
        return worst_verdict([own, *(each.verdict for each in self.shards.values())])

    @property
    def problems(self) -> list[str]:
        """Why some of its results are missing."""
        count = self.invocation.shard_count
        found = [self._missing_shards()] if self.lacks_a_shard else []
        for number, saved in sorted(self.shards.items()):
            if saved.report.error:
                subject = f"Shard {number} of {count}" if count > 1 else "It"
                found.append(f"{subject} did not finish: {saved.report.error}")
        found += (f"Release {e.name}: {e.error}" for e in self.report.releases if e.error)
        return found

    def _missing_shards(self) -> str:
        count = self.invocation.shard_count
        absent = (str(number) for number in range(1, count + 1) if number not in self.shards)
        shown = list(itertools.islice(absent, _MOST_NUMBERS))
        more = count - len(self.shards) - len(shown)
        numbers = ", ".join(shown) + f" and {more} more" * bool(more)
        return f"There is no report of shard{'s' * (len(shown) > 1)} {numbers} of {count}."

    @property
    def kubernetes(self) -> str:
        asked = self.invocation.value("--kubernetes") or ""
        return (self.report.cluster.kubelet_version or asked).removeprefix("v")

    @property
    def policy(self) -> str:
        """Each scenario has a policy of its own, so the one that their cluster had says nothing."""
        in_force = "" if self.report.command == "run" else self.report.cluster.policy
        return in_force or self.invocation.value("--policy") or ""


def runs_of(saved: Iterable[SavedReport]) -> list[Run]:
    """Return the runs, oldest Kubernetes first. A report that is given twice counts once."""
    groups: list[tuple[dict[int, SavedReport], Invocation]] = []
    seen: list[SavedReport] = []
    # A shard that never reached its cluster goes last, to whichever run still lacks it.
    for each in sorted(saved, key=lambda each: not each.report.cluster.kubelet_version):
        if each in seen:
            continue
        seen.append(each)
        asked = Invocation.of(each.report.reproduce)
        home = next((shards for shards, own in groups if _belongs(each, asked, shards, own)), None)
        if home is None:
            groups.append(({asked.shard: each}, asked))
        else:
            home[asked.shard] = each
    return sorted((Run(*each) for each in groups), key=_place)


def _belongs(
    saved: SavedReport, asked: Invocation, shards: dict[int, SavedReport], of_run: Invocation
) -> bool:
    new, first = saved.report, next(iter(shards.values())).report
    return (
        asked.shard not in shards
        and replace(asked, shard=of_run.shard) == of_run
        and _circumstances(new) == _circumstances(first)
        and (not new.cluster.kubelet_version or _node(new) == _node(first))
    )


def _circumstances(report: Report) -> Sequence[object]:
    return report.command, report.basis, replace(report.provenance, started="", dirty=False)


def _node(report: Report) -> Sequence[str]:
    return report.cluster.kubelet_version, report.cluster.runtime


def _place(run: Run) -> tuple[list[int], str]:
    numbers = re.findall(r"\d{1,9}", run.kubernetes)[:2]
    return [int(each) for each in numbers], run.policy
