"""needs-cluster: a chart's `lookup` found nothing, and that leaves pods unchecked."""

from collections.abc import Iterator

from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.outcomes import NeedsCluster, Outcomes
from kindpull._analysis.wording import listing
from kindpull._config.codes import Code
from kindpull._objects.resources import Origin, Resource, stub
from kindpull._report.model import Severity


def find(outcomes: Outcomes) -> Iterator[Fault]:
    for each in outcomes.of_type(NeedsCluster):
        if each.helm_says:
            what = "Its upgrade" if each.on_upgrade else "It"
            message = (
                f"{what} does not render, perhaps for want of an object that it looks up, and so "
                f"is not checked. Helm says:\n{each.helm_says}"
            )
        else:
            names = listing(each.workloads)
            message = (
                f"If it found all that it looks up, {names} might appear or pull otherwise. "
                "That is not checked."
            )
        chart = each.chart
        origin = Origin(str(chart.path), chart.file("Chart.yaml"))
        yield Fault(
            Code.NEEDS_CLUSTER,
            Severity.WARNING,
            Resource(stub("", "Chart", chart.name), origin, ""),
            message,
            "Check it without --predict, or give values that spare it the lookup. "
            f"To accept this, pass --ignore {Code.NEEDS_CLUSTER}:Chart/{chart.name}.",
            quotes=True,
        )
