"""image-not-checked: an image, or a chart of them, is named and no pod with it was judged."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from kindpull._analysis.accounting import Accounting
from kindpull._analysis.findings import operator_not_run
from kindpull._analysis.findings.attribution import Attribution
from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.findings.unchecked import Unchecked, all_unchecked
from kindpull._charts import hooks
from kindpull._config.codes import Code
from kindpull._objects.resources import Resource
from kindpull._report.model import Severity
from kindpull._sources.gaps import Gap


def find(accounting: Accounting) -> Iterator[Fault]:
    """Also operator-not-run, since one warning covers an operator and its images."""
    outcomes = accounting.outcomes
    found = list(operator_not_run.find(outcomes))
    yield from (each for each in found if each.severity is Severity.NOTE)
    not_run = {each.subject.id: each for each in found if each.severity is not Severity.NOTE}
    operators = [
        t
        for t in outcomes.templates.values()
        if t.id in not_run or any(p.may_create for p in outcomes.pods_of(t))
    ]
    operators.sort(key=lambda each: (each.id not in not_run, bool(hooks.events(each.owner))))
    attribution = Attribution(operators, outcomes.resources)
    folded: dict[Hashable, list[Unchecked]] = {key: [] for key in not_run}
    others: dict[Hashable, list[Unchecked]] = {}
    for each in all_unchecked(accounting):
        operator = attribution.operator_of(each.holder) if each.awaits_operator else None
        if operator and operator.id in not_run:
            folded[operator.id].append(each)
        else:
            others.setdefault(each.subject.id, []).append(each)
    yield from (_with_images(fault, folded[key]) for key, fault in not_run.items())
    for own in others.values():
        holder, operator = own[0].holder, attribution.operator_of(own[0].holder)
        accept = f"To accept this, pass --ignore {Code.IMAGE_NOT_CHECKED}:{holder.ref}."
        is_its_operators = operator and all(each.awaits_operator for each in own)
        fixes = list(dict.fromkeys(each.fix for each in own))
        if operator and is_its_operators and operator.id in outcomes.runs:
            ran = f"{operator.owner.ref} ran, and made no such pod."
            fixes = [f"{ran} Switch that component on, or --apply what uses it."]
        yield Fault(
            Code.IMAGE_NOT_CHECKED,
            Severity.WARNING,
            own[0].subject,
            _listed("No pod was judged with:", list(map(str, own))),
            " ".join([*fixes, accept]),
            cause=f"Not judged, since {'; and since '.join(dict.fromkeys(e.why for e in own))}.",
            shared_fix=" ".join(fixes),
            particulars="; ".join(dict.fromkeys(each.what for each in own)),
            covers=_covered(own),
            images=[each.image for each in own],
            alias=(Code.OPERATOR_NOT_RUN, operator.owner)
            if operator and is_its_operators
            else None,
        )


def of_a_release(subject: Resource, gap: Gap) -> Fault:
    """Return the fault of a release that was found, and could not be read."""
    accept = f"To accept this, pass --ignore {Code.IMAGE_NOT_CHECKED}:{subject.ref}."
    cause = f"Not judged, since {gap.why}."
    return Fault(
        Code.IMAGE_NOT_CHECKED,
        Severity.WARNING,
        subject,
        f"{cause}\n{gap.detail}",
        f"{gap.fix} {accept}",
        quotes=True,
        cause=cause,
        shared_fix=gap.fix,
        particulars=gap.detail,
    )


def _with_images(fault: Fault, own: Sequence[Unchecked]) -> Fault:
    lines = [
        str(each) + f" ({each.holder.ref})" * (each.holder.id != fault.owner.id) for each in own
    ]
    more = _listed("\nSo no pod was judged with:", lines) if own else ""
    return replace(fault, message=fault.message + more, covers=_covered(own))


def _listed(heading: str, lines: Sequence[str]) -> str:
    return "\n  ".join([heading, *dict.fromkeys(lines)])


def _covered(own: Sequence[Unchecked]) -> frozenset[Hashable]:
    return frozenset(key for each in own for key in each.covers)
