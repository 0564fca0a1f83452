"""priority-outlier: a DaemonSet lacks the priority class that its siblings have."""

from collections import Counter
from collections.abc import Iterator

from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.outcomes import Outcomes
from kindpull._config.codes import Code
from kindpull._objects.trees import text
from kindpull._report.model import Severity


def find(outcomes: Outcomes) -> Iterator[Fault]:
    if any(r.is_a("PriorityClass") and r.body.get("globalDefault") for r in outcomes.resources):
        return
    classes = {
        template.owner: text(template.spec, "priorityClassName")
        for template in outcomes.templates.values()
        if template.owner.is_a("DaemonSet")
    }
    lacking = [owner for owner, name in classes.items() if not name]
    if not lacking or len(lacking) > len(classes) - len(lacking):  # then having one is the oddity
        return
    ((usual, _),) = Counter(filter(None, classes.values())).most_common(1)
    sibling = next(owner.ref for owner, name in classes.items() if name == usual)
    for owner in lacking:
        yield Fault(
            Code.PRIORITY_OUTLIER,
            Severity.WARNING,
            owner,
            f"It has no priority class, while {sibling} has {usual}.\n"
            "On a node at its pod limit it stays Pending, while its sibling makes room.",
            f"Set priorityClassName: {usual} in its pod spec.",
            near=("priorityClassName", "containers"),
        )
