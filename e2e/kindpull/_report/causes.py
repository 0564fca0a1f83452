"""Findings that share a cause and a fix, as one thing to read."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from kindpull._report import digest
from kindpull._report.cleaning import one_line
from kindpull._report.digest import Entry
from kindpull._report.model import Edit, Report


@dataclass(frozen=True)
class SharedCause:
    entries: Sequence[Entry]

    @property
    def first(self) -> Entry:
        return self.entries[0]

    @property
    def is_single(self) -> bool:
        return len(self.entries) == 1

    @property
    def title(self) -> str:
        noun = "workloads" if self.first.label == "DENIED" else "objects"
        return self.first.title if self.is_single else f"{len(self.entries)} {noun}"

    @property
    def details(self) -> tuple[str, ...]:
        return self.first.details if self.is_single else self.first.details[-1:]

    @property
    def heading(self) -> str:
        return "  ".join(map(one_line, (self.first.label, self.title, *self.details)))

    @property
    def body(self) -> str:
        return self.cut_to(None)

    @property
    def edits(self) -> list[Edit]:
        """One edit may mend many objects, and is here once."""
        findings = filter(None, (each.finding for each in self.entries))
        return list(dict.fromkeys(edit for each in findings for edit in each.edits))

    def cut_to(self, most: int | None) -> str:
        """Return the body, with at most this many of the objects. One more needs no more room."""
        shown = self.entries[:most] if most and len(self.entries) > most + 1 else self.entries
        left = len(self.entries) - len(shown)
        if self.is_single or not (found := self.first.finding):
            return self.first.body
        lines = (
            found.cause or found.message,
            found.fix and f"Fix: {found.shared_fix or found.fix}",
            found.reason and f"Reason: {found.reason}",
            "Found in:",
            *(f"  {member(each)}" for each in shown),
            f"  and {left} more, which -v lists" * bool(left),
        )
        return "\n".join(filter(None, lines))


def member(entry: Entry) -> str:
    own = entry.finding.particulars if entry.finding else ""
    parts = (entry.title, *entry.details[:-1], *([own] if own else entry.denied_images))
    return "  ".join(map(one_line, parts))


def shared_causes(report: Report) -> list[SharedCause]:
    found: dict[Hashable, list[Entry]] = {}
    for number, entry in enumerate(digest.entries(report)):
        key: Hashable = number
        if each := entry.finding:
            key = (
                entry.label,
                each.code,
                each.cause or each.message,
                each.shared_fix or each.fix,
                "" if each.incomplete else each.chart,
                each.reason,
            )
        found.setdefault(key, []).append(entry)
    return list(map(SharedCause, found.values()))
