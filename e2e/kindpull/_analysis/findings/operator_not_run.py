"""operator-not-run: a workload may create or change pods, and that was not seen."""

import textwrap
from collections.abc import Iterator, Sequence

from kindpull._analysis.controllers import is_node_agent
from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.outcomes import Failure, Outcomes, RealRun, Watched
from kindpull._analysis.wording import listing
from kindpull._charts import hooks
from kindpull._config.codes import Code
from kindpull._objects.node_features import NodeFeatures, flags_asked_for
from kindpull._objects.pods import PodTemplate
from kindpull._objects.trees import text
from kindpull._report.model import Severity

_MOST_NODE_FLAGS = 6
_FAILURES = {
    Failure.CANNOT_PULL: "could not pull its own image",
    Failure.CANNOT_START: "could not start",
    Failure.CRASHED: "crashed",
    Failure.TOO_SLOW_TO_START: "did not start in time",
    Failure.TOO_SLOW_TO_FINISH: "did not finish in time",
    Failure.STILL_BUSY: "was still busy when time ran out",
    Failure.CREATED_NOTHING: "ran, but created no workload",
    Failure.NO_ANSWER: "did not answer",
}
_MORE_TIME = "If it is only slow, raise --timeout."
_REMEDIES = {
    Failure.CANNOT_PULL: "Give it a pull secret that works, and check again.",
    Failure.CANNOT_START: "Correct that, or give --image an image that has what it needs.",
    Failure.TOO_SLOW_TO_FINISH: _MORE_TIME,
    Failure.STILL_BUSY: _MORE_TIME,
    Failure.NO_ANSWER: "If it lacks a certificate, pass its Secret or a Certificate with --with.",
}
_MAKE_IT_RUN = (
    "It has no GPU and no outside network here. Pass what it depends on with --with, or values "
    "that spare it those."
)


def describe_run(run: RealRun) -> str:
    if not run.failure:
        return "really run"
    return _FAILURES[run.failure] + (run.detail and f": {run.detail}")


def find(outcomes: Outcomes) -> Iterator[Fault]:
    lasting = {each.runs_as for each in outcomes.templates.values() if not hooks.events(each.owner)}
    ran = {key: each.template for key, each in outcomes.runs.items()}
    for template in (ran | outcomes.templates).values():
        run = outcomes.runs.get(template.id)
        if hooks.events(template.owner) and template.runs_as in lasting:
            continue  # it borrows the operator's account, and those rights were not meant for it
        if (run and not run.failure) or not (role := _role(template, run, outcomes)):
            continue
        what, fix = _after(run, outcomes) if run else _not_started(template)
        accept = f"--ignore {Code.OPERATOR_NOT_RUN}:{template.owner.ref}"
        fix += f" If no pod that matters hangs on it, pass {accept}."
        message, severity = f"{role}, and it {what}", Severity.WARNING
        if not (run and run.silent_webhook) and (excuse := _excuse(template, list(ran.values()))):
            message, severity, fix = f"{excuse} {message}", Severity.NOTE, ""
        yield Fault(
            Code.OPERATOR_NOT_RUN,
            severity,
            template,
            message,
            fix,
            near=("serviceAccountName",),
            evidence=run.evidence if run else None,
            quotes=bool(run),
        )


def _excuse(template: PodTemplate, ran: Sequence[PodTemplate]) -> str:
    """Why an operand is most likely no operator, whatever its rights."""
    if is_node_agent(template, ran):
        return "It is a node's agent that shares its operator's image, so the verdict stands."
    is_helper = template.owner.origin.by_operator and template.owner.is_a("Pod", "Job")
    if is_helper and any(e.runs_as == template.runs_as for e in ran if e.id != template.id):
        return "It is a helper that borrows its operator's account, so the verdict stands."
    return ""


def _role(template: PodTemplate, run: RealRun | None, outcomes: Outcomes) -> str:
    """Why it matters whether this runs. Empty if it does not."""
    if run and run.silent_webhook:
        return f"It serves the webhook {run.silent_webhook}, which may change pods"
    if run and template.owner.origin.is_old:
        return "It is the old operator, whose workloads the upgrade inherits"
    if template.owner.origin.is_dependency:
        return "It is a dependency that --image names"
    kinds = sorted({f"{kind}s" for pod in outcomes.pods_of(template) for kind in pod.may_create})
    account = template.identity.account
    return f'Its ServiceAccount "{account}" may create {listing(kinds)}' if kinds else ""


def _not_started(template: PodTemplate) -> tuple[str, str]:
    main = text(template.spec, "containers", 0, "image") or "IMAGE"
    return (
        "was not really run, so those are not checked.",
        f"On a cluster, pass --image {main}[=LOCAL], and --apply what triggers it.",
    )


def _after(run: RealRun, outcomes: Outcomes) -> tuple[str, str]:
    log = f"\nFrom its log:\n{textwrap.indent(run.log, '  ')}" * bool(run.log)
    what = f"{describe_run(run).rstrip('.')}.{log}"
    if run.failure is not Failure.CREATED_NOTHING:
        return what, _REMEDIES.get(run.failure or Failure.CRASHED, _MAKE_IT_RUN)
    node = next((each.node for each in outcomes.of_type(Watched)), NodeFeatures())
    fix = "Pass the resources that trigger it with --apply. If it is slow, raise --operator-wait."
    if flags := flags_asked_for(outcomes.resources, node)[:_MOST_NODE_FLAGS]:
        fix = f"It may be waiting for a node that the input asks for: try {' '.join(flags)}. {fix}"
    return what, fix
