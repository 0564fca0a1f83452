"""image-not-checked, for a workload that `--explore` could not switch on."""

from pathlib import PurePosixPath

from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.wording import listing
from kindpull._charts.switches import SwitchedOff
from kindpull._charts.workload_sites import UNREADABLE
from kindpull._config.codes import Code
from kindpull._objects.resources import Origin, Resource, stub
from kindpull._report.model import Severity


def fault_of(off: SwitchedOff, namespace: str, helm_says: str) -> Fault:
    """It has no name until it is rendered, so it goes by its file's."""
    template, kind = off.branch.template, off.branch.kind.strip(UNREADABLE) or "Workload"
    steps = PurePosixPath(template).with_suffix("").parts
    own = (
        each for each in (*steps, *off.branch.entries) if each not in (None, "charts", "templates")
    )
    name = ".".join(map(str, own))
    origin = Origin(
        template, off.chart.file(template), off.line, off.chart.path, template, 0, off.line
    )
    subject = Resource(stub("v1", kind, name), origin, namespace)
    message = "It is left out by something other than the values, such as the cluster's APIs."
    if off.keys:
        message = f"It is switched off, and needs values that only you know: {listing(off.keys)}."
    fix = (
        "Give what it needs, in a variant such as ci/all-values.yaml or with -f or --with. "
        f"To accept this, pass --ignore {Code.IMAGE_NOT_CHECKED}:{subject.ref}."
    )
    if helm_says:
        message = f"It is switched off, and needs other values to render. {helm_says}"
    return Fault(
        Code.IMAGE_NOT_CHECKED, Severity.WARNING, subject, message, fix, quotes=bool(helm_says)
    )


def fault_of_deployed(holder: Resource, switches: str, helm_says: str) -> Fault:
    message = f"It is switched off. With {switches} its chart does not render:\n{helm_says}"
    fix = (
        "Give its parent what it needs, in a variant such as ci/all-values.yaml. "
        f"To accept this, pass --ignore {Code.IMAGE_NOT_CHECKED}:{holder.ref}."
    )
    return Fault(Code.IMAGE_NOT_CHECKED, Severity.WARNING, holder, message, fix, quotes=True)
