"""Gathers what was named and not judged, each with the object that holds it."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

from kindpull._analysis.accounting import Accounting
from kindpull._analysis.failure_text import reason_in
from kindpull._analysis.findings.rejected import explains
from kindpull._analysis.outcomes import Obstacle, Rejection, Unadmitted
from kindpull._analysis.wording import describe_obstacle
from kindpull._objects.chart_references import ChartReference, chart_references
from kindpull._objects.pods import PodTemplate, owner_of
from kindpull._objects.resources import Resource
from kindpull._sources.gaps import NOT_GIVEN, Gap

_RUN_IT = (
    "Have a pod with it judged: pass --image for what creates that pod and --apply what triggers "
    "it, or add a manifest of such a pod. If it needs no secret, "
    "pass --public or --node-credentials."
)
_DOUBTS = (
    Obstacle.MAYBE_PUBLIC,
    Obstacle.NO_REPLY,
    Obstacle.NEW_BY_HAND,
    Obstacle.NEAR_NAMES,
    Obstacle.TWO_REGISTRIES,
    Obstacle.POLICY,
    Obstacle.VARIABLE,
    Obstacle.HELD_BACK,
)
_REMEDIES = {
    Obstacle.INVALID_IMAGE: "Check the input as it is once the image's name has been filled in.",
    Obstacle.ABSENT_ACCOUNT: "Name that ServiceAccount's manifest too.",
    Obstacle.UNLISTED_SECRET: "List the pod's pull secrets on its ServiceAccount too.",
    Obstacle.MISSHAPEN_SECRETS: "Write imagePullSecrets in the shape that this kind wants.",
    Obstacle.NEVER_PULLED: "Use IfNotPresent, so that the pod can prove its own access.",
    Obstacle.MAYBE_PUBLIC: (
        "Name your private registries with --private, and all others are public. Or name the "
        "public ones with --public. A private image needs a pull secret or --node-credentials."
    ),
    Obstacle.NO_REPLY: (
        "Try again, or check without --online. If no login is at stake, --public or --private "
        "settles it."
    ),
    Obstacle.ACCOUNT_BY_HAND: "List the secret on the pod, or give the account to --with.",
    Obstacle.MAYBE_DEPLOYED: "If it does, declare the secret with --secret NAMESPACE/NAME.",
    Obstacle.NEW_BY_HAND: "If it is made before the upgrade, declare it with --secret.",
    Obstacle.NEAR_NAMES: "Correct the wrong name, or declare each that exists with --secret.",
    Obstacle.TWO_REGISTRIES: (
        "If it has a login for each, declare it with --secret NAMESPACE/NAME. If one of those "
        "images is public, say so with --public or --private."
    ),
    Obstacle.POLICY: (
        "Add what the policy reads to the input, or declare a secret that it makes with --secret. "
        "Otherwise run `kindpull audit` on a cluster that has the policy, and --ignore this."
    ),
    Obstacle.VARIABLE: (
        "Set it in postBuild.substitute, or give --with a readable copy of the ConfigMap or Secret "
        "that holds it."
    ),
    Obstacle.HELD_BACK: "If the secret is there already, declare it with --secret NAMESPACE/NAME.",
    Obstacle.CONTROLLER_DECIDES: (
        "Add what runs it to the input, give it a secret of its own, or run its controller "
        "with --image."
    ),
}


@dataclass(frozen=True)
class Unchecked:
    subject: Resource | PodTemplate
    what: str
    why: str
    """The cause, which the report gives once for all that share it."""
    fix: str
    awaits_operator: bool = True
    """Running an operator could settle it."""
    image: str = ""

    def __str__(self) -> str:
        return f"{self.what}, since {self.why}"

    @property
    def holder(self) -> Resource:
        return owner_of(self.subject)

    @property
    def covers(self) -> frozenset[Hashable]:
        return frozenset([self.subject.id] if isinstance(self.subject, PodTemplate) else [])


def of_a_gap(holder: Resource, gap: Gap, references: Iterable[ChartReference] = ()) -> Unchecked:
    named = (
        f"the chart {each.chart}" if each.chart else each.path and f"the folder {each.path}"
        for each in references
    )
    what = gap.detail or ", ".join(filter(None, named)) or "what it deploys"
    return Unchecked(holder, what, gap.why, gap.fix, False)


def all_unchecked(accounting: Accounting) -> Iterator[Unchecked]:
    for holder, gap in accounting.not_followed.items():
        yield of_a_gap(holder, gap, chart_references(holder))
    for reference, is_given in accounting.references.items():
        if not is_given:
            yield of_a_gap(reference.holder, NOT_GIVEN, [reference])
    gaps = {holder.id: gap for holder, gap in accounting.not_followed.items()}
    for each in accounting.left_over:
        own = gaps.get(each.holder.id)
        why, fix = (own.why, own.fix) if own else (accounting.why_left_over(each), _RUN_IT)
        yield Unchecked(each.holder, f"{each.image}, in {each.where}", why, fix, image=each.image)
    outcomes = accounting.outcomes
    for stuck in outcomes.of_type(Unadmitted):
        why = f"it was not admitted: {reason_in(stuck.message)}"
        yield Unchecked(
            stuck.resource,
            "what it would bring",
            why,
            "Run that webhook's server with --image.",
            False,
        )
    refused = {each.resource.id for each in outcomes.of_type(Rejection)}
    for pod in outcomes.pods:
        for container, pull in pod.pulls.items():
            if pull.obstacle and not explains(pod.template, pull.obstacle, refused):
                why, image = describe_obstacle(container, pull), container.image
                may_await = bool(pod.template.path) and pull.obstacle not in _DOUBTS
                fix = _REMEDIES.get(pull.obstacle, "Correct that.")
                yield Unchecked(pod.template, image, why, fix, may_await, image)
