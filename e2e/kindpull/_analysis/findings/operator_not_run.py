"""operator-not-run: a workload may create pods, and those were not seen."""

import textwrap
from collections.abc import Iterator

from kindpull._analysis.codes import Code
from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.outcomes import Failure, Outcomes, RealRun
from kindpull._analysis.wording import listing
from kindpull._charts import hooks
from kindpull._objects.pods import PodTemplate
from kindpull._objects.trees import text
from kindpull._report.model import Severity

_FAILURES = {
    Failure.CANNOT_PULL: "could not pull its own image",
    Failure.CANNOT_START: "could not start",
    Failure.CRASHED: "crashed",
    Failure.TOO_SLOW_TO_START: "did not start in time",
    Failure.TOO_SLOW_TO_FINISH: "did not finish in time",
    Failure.STILL_BUSY: "was still busy when time ran out",
    Failure.CREATED_NOTHING: "ran, but created no workload",
}


def describe_run(run: RealRun) -> str:
    return _FAILURES[run.failure] if run.failure else "really run"


def find(outcomes: Outcomes) -> Iterator[Fault]:
    lasting = {
        _account(each) for each in outcomes.templates.values() if not hooks.events(each.owner)
    }
    for template in outcomes.templates.values():
        kinds = sorted({kind for pod in outcomes.pods_of(template) for kind in pod.may_create})
        run = outcomes.runs.get(template.id)
        if not kinds or (run and not run.failure):
            continue
        if hooks.events(template.owner) and _account(template) in lasting:
            continue  # it borrows the operator's account, and those rights were not meant for it
        what, fix = _after(run) if run else _not_started(template)
        if not run or run.failure is Failure.CREATED_NOTHING:
            accept = f"--ignore {Code.OPERATOR_NOT_RUN}:{template.owner.ref}"
            fix += f" If it creates none that matter, pass {accept}."
        yield Fault(
            Code.OPERATOR_NOT_RUN,
            Severity.WARNING,
            template,
            f'Its ServiceAccount "{template.identity.account}" may create '
            f"{listing(f'{kind}s' for kind in kinds)}, and it {what}",
            fix,
            near=("serviceAccountName",),
            evidence=run.evidence if run else None,
            quotes=bool(run),
        )


def _not_started(template: PodTemplate) -> tuple[str, str]:
    main = text(template.spec, "containers", 0, "image") or "IMAGE"
    return (
        "was not really run, so those are not checked.",
        f"On a cluster, pass --image {main}[=LOCAL], and --apply what triggers it.",
    )


def _after(run: RealRun) -> tuple[str, str]:
    log = f"Its log ends:\n{textwrap.indent(run.log, '  ')}" if run.log else "Its log is empty."
    what = f"{describe_run(run)}{run.detail and f': {run.detail}'}.\n{log}"
    if run.failure is Failure.CREATED_NOTHING:
        return what, "Pass the resources that trigger it with --apply."
    return what, "Make it able to run with no GPU and no network, and check again."


def _account(template: PodTemplate) -> tuple[str, str]:
    return template.namespace, template.identity.account
