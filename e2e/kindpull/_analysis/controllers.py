"""A template in a custom resource or a ConfigMap is only its controller's starting point."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from kindpull._analysis.notes import Note, Topic
from kindpull._analysis.outcomes import Obstacle, Outcome, Outcomes, PodResult, PullResult, Rendered
from kindpull._objects.images import Reference, parsed
from kindpull._objects.pods import PodIdentity, PodTemplate
from kindpull._objects.renaming import mentions
from kindpull._objects.trees import mappings, text
from kindpull._report.model import Status


def allowing_for_controllers(sequence: Sequence[Outcome]) -> Iterator[Outcome]:
    """Real pods overrule a template, and a denial that a controller may mend is no verdict."""
    outcomes = Outcomes(sequence)
    overruled = _overruled(outcomes)
    for each in sequence:
        if isinstance(each, Rendered):
            yield replace(each, templates=[t for t in each.templates if t.id not in overruled])
        elif not isinstance(each, PodResult):
            yield each
        elif each.template.id in overruled:
            yield Note(Topic.OVERRULED, each.template.name)
        elif each.denied and (each.template.undecided or _may_borrow(each.template, outcomes)):
            unsure = PullResult(Status.NOT_TESTED, obstacle=Obstacle.CONTROLLER_DECIDES)
            yield replace(each, pulls={**each.pulls, **dict.fromkeys(each.denied, unsure)})
        else:
            yield each


def is_node_agent(operand: PodTemplate, running: Iterable[PodTemplate]) -> bool:
    """An operator's DaemonSet that merely shares its image, as a validator or a plugin does."""
    if not (operand.owner.origin.by_operator and operand.owner.is_a("DaemonSet")):
        return False
    others = (each for each in running if not each.owner.is_a("DaemonSet"))
    shared = {image.repository for each in others for image in _images(each)}
    return any(image.repository in shared for image in _images(operand))


def _may_borrow(template: PodTemplate, outcomes: Outcomes) -> bool:
    """An operator that mounts it may run it under its own account, which lends secrets."""
    if not template.owner.is_a("ConfigMap") or template.identity != PodIdentity(
        template.namespace, "default", ()
    ):
        return False
    return any(
        pull.diagnosis and any(pull.diagnosis.pod.account_secrets)
        for pod in outcomes.pods
        if pod.may_create and pod.template.namespace == template.namespace
        if mentions(pod.template.spec, [template.owner.name])
        for pull in pod.pulls.values()
    )


def _overruled(outcomes: Outcomes) -> set[Hashable]:
    """Templates that look alike each need a workload of their own, or one may not have run yet."""
    templates = outcomes.templates.values()
    operands = [each for each in templates if each.owner.origin.by_operator and not each.path]
    if not operands:
        return set()
    written = {(each.kind, each.name) for each in outcomes.resources}
    made_from = {
        each.id: {other.id for other in operands if _may_be_made_from(other, each, written)}
        for each in templates
        if each.path
    }
    return {
        key
        for key, own in made_from.items()
        if own and len(own) >= sum(bool(own & others) for others in made_from.values())
    }


def _may_be_made_from(
    operand: PodTemplate, template: PodTemplate, written: set[tuple[str, str]]
) -> bool:
    references = mappings(operand.owner.body, "metadata", "ownerReferences")
    owners = {(text(each, "kind"), text(each, "name")) for each in references} & written
    is_its_own = (template.owner.kind, template.owner.name) in owners
    is_anyones = template.owner.is_a("ConfigMap") or (
        not owners and operand.namespace == template.namespace
    )
    wanted = _images(template)
    return wanted <= _images(operand) and (is_its_own or (is_anyones and bool(wanted)))


def _images(template: PodTemplate) -> set[Reference]:
    return set(filter(None, (parsed(each.image) for each in template.containers)))
