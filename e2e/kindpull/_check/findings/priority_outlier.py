"""priority-outlier: a DaemonSet lacks the priority class that its siblings have."""

from collections import Counter
from collections.abc import Iterator

from kindpull._check.findings.base import finding
from kindpull._check.options import Code
from kindpull._check.trees import text
from kindpull._check.trial.record import Record
from kindpull._check.workloads import pod_spec
from kindpull._report.model import Finding, Severity


def find(record: Record) -> Iterator[Finding]:
    if any(r.is_a("PriorityClass") and r.body.get("globalDefault") for r in record.resources):
        return
    classes = {
        ref: text(pod_spec(workload), "priorityClassName")
        for ref, workload in record.workloads.items()
        if ref.kind == "DaemonSet"
    }
    lacking = [ref for ref, name in classes.items() if not name]
    if not lacking or len(lacking) > len(classes) - len(lacking):  # then having one is the oddity
        return
    ((usual, _),) = Counter(filter(None, classes.values())).most_common(1)
    sibling = next(ref for ref, name in classes.items() if name == usual)
    for ref in lacking:
        yield finding(
            Code.PRIORITY_OUTLIER,
            Severity.WARNING,
            record.workloads[ref],
            f"It has no priority class, while {sibling} has {usual}.\n"
            "On a node at its pod limit it stays Pending, while its sibling makes room.",
            f"Set priorityClassName: {usual} in its pod spec.",
            near=("priorityClassName", "containers"),
        )
