"""Takes the verdict off what depends on a variable that the input does not give."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace

from kindpull._analysis.outcomes import (
    Obstacle,
    Outcome,
    Outcomes,
    PodResult,
    PullResult,
    Rejection,
)
from kindpull._objects.placeholders import placeholder_in
from kindpull._objects.pods import PodTemplate, is_workload, lists_secrets_properly, pod_spec
from kindpull._objects.pull_secrets import DATA_KEYS, parse_secret, secret_content
from kindpull._objects.resources import Resource
from kindpull._objects.trees import text
from kindpull._report.model import Status

_OF_AN_ACCOUNT = (Obstacle.ABSENT_ACCOUNT, Obstacle.UNLISTED_SECRET)


def allowing_for_variables(
    sequence: Sequence[Outcome], dependencies: Sequence[Resource]
) -> Iterator[Outcome]:
    """A placeholder is no reason to refuse an object, nor to deny a pod or to pass it."""
    outcomes = Outcomes(sequence)
    excused = {each.resource.id for each in outcomes.of_type(Rejection) if _is_excused(each)}
    givers = [r for r in (*outcomes.resources, *dependencies) if r.is_a("Secret", "ServiceAccount")]
    for each in sequence:
        if isinstance(each, PodResult):
            yield _of_pod(each, givers, excused)
        elif not (isinstance(each, Rejection) and each.resource.id in excused):
            yield each


def _is_excused(rejection: Rejection) -> bool:
    """The API server does not always say which field it refuses."""
    resource = rejection.resource
    holder = pod_spec(resource) if is_workload(resource) else resource.body
    is_misshapen = not (
        lists_secrets_properly(holder) or placeholder_in(holder.get("imagePullSecrets"))
    )
    return bool(_anywhere_in(resource)) and not (rejection.is_unserved or is_misshapen)


def _anywhere_in(resource: Resource) -> str:
    return placeholder_in(resource.body, resource.is_a("Secret") and secret_content(resource.body))


def _of_pod(pod: PodResult, givers: Sequence[Resource], excused: Collection[Hashable]) -> PodResult:
    template, pulls = pod.template, dict(pod.pulls)
    own = [*template.runs_as, *pod.secrets, template.spec.get("imagePullSecrets")]
    for container, pull in pod.pulls.items():
        unknown = placeholder_in(container.image, container.pull_policy, own)
        if not unknown and (pull.status is Status.DENIED or pull.obstacle in _OF_AN_ACCOUNT):
            near = (each for each in givers if _may_serve(each, template, pod.secrets))
            found = (_anywhere_in(r) if r.id in excused else _in_what_it_gives(r) for r in near)
            unknown = next(filter(None, found), "")
        if unknown:
            pulls[container] = PullResult(Status.NOT_TESTED, None, Obstacle.VARIABLE, unknown)
    return replace(pod, pulls=pulls)


def _may_serve(giver: Resource, template: PodTemplate, secrets: Sequence[str]) -> bool:
    if giver.namespace != template.namespace and not placeholder_in(giver.namespace):
        return False
    if giver.is_a("ServiceAccount"):
        may_be_any = placeholder_in(giver.name) and template.identity.account != "default"
        return giver.name == template.identity.account or bool(may_be_any)
    may_be_any = placeholder_in(giver.name) and text(giver.body, "type") in DATA_KEYS
    return giver.name in secrets or bool(may_be_any and secrets)


def _in_what_it_gives(giver: Resource) -> str:
    """A login that is unknown is taken to be valid, as an encrypted one is."""
    secret = parse_secret(giver.body)
    content = secret_content(giver.body) if secret.parse_error else [a.key for a in secret.auths]
    fields = [giver.body.get(key) for key in ("type", "imagePullSecrets")]
    return placeholder_in(giver.namespace, giver.name, fields, content)
