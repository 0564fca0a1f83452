"""`check --online`: lays the real registries' word over the verdicts of a sealed kubelet.

That kubelet's own registry has every image, and takes every login that could be valid.
"""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kindpull._analysis.diagnosis import Diagnosis, Standing
from kindpull._analysis.notes import Note, Topic
from kindpull._analysis.outcomes import Obstacle, Outcome, Outcomes, PodResult, PullResult
from kindpull._analysis.privacy import ImagePrivacy
from kindpull._analysis.registry_verdict import (
    RegistryVerdict,
    ask_ahead,
    registry_verdict,
    with_refusals,
)
from kindpull._analysis.written_logins import WrittenLogins
from kindpull._asking.registries import Answer, Registries
from kindpull._config.options import Options
from kindpull._objects.images import has_tag
from kindpull._report.model import Status
from kindpull._sources.release import Contents


def privacy_in_a_check(options: Options) -> ImagePrivacy:
    """All the releases of a command share their questions to the registries."""
    if not options.online:
        return ImagePrivacy(options)
    registries = options.memo.once(
        Registries, functools.partial(Registries, options.settings.timeout)
    )
    own = (*options.images, *options.old_images, *options.images_not_run)
    return ImagePrivacy(
        options,
        registries=registries,
        is_unpublished=lambda image: any(each.matches(image) for each in own),
    )


def allowing_for_registries(
    sequence: Sequence[Outcome], contents: Contents, options: Options
) -> Iterator[Outcome]:
    privacy, outcomes = privacy_in_a_check(options), Outcomes(sequence)
    if not privacy.registries:
        yield from sequence
        return
    written = WrittenLogins(contents, outcomes.renderings, rotates=options.rotate)
    pulls = (pull for pod in outcomes.of_type(PodResult) for pull in pod.pulls.values())
    ask_ahead(privacy, map(written.pulling, filter(None, map(_open_to_question, pulls))))
    for each in sequence:
        if isinstance(each, PodResult):
            yield from _of_pod(each, privacy, written)
        else:
            yield each


def _open_to_question(pull: PullResult) -> Diagnosis | None:
    """Return its diagnosis, if the kubelet would go to the registry and nothing else settles it."""
    diagnosis = pull.diagnosis
    if not diagnosis or pull.status is Status.NOT_TESTED or diagnosis.pull_policy == "Never":
        return None
    # Only a rotation has the local registry refuse a login that could be valid.
    is_settled = diagnosis.having(Standing.UNPARSABLE, Standing.REFUSED)
    return None if pull.status is Status.DENIED and is_settled else diagnosis


def _of_pod(pod: PodResult, privacy: ImagePrivacy, written: WrittenLogins) -> Iterator[Outcome]:
    pulls = dict(pod.pulls)
    for container, pull in pod.pulls.items():
        if not (diagnosis := _open_to_question(pull)):
            continue
        image, verdict = diagnosis.image, registry_verdict(privacy, written.pulling(diagnosis))
        if pull.status is Status.OK:
            logins = (e for e in diagnosis.logins if written.get(e.credentials) in verdict.refused)
            diagnosis = with_refusals(diagnosis, (each.hash for each in logins))
            awaits_a_tag = bool(pod.template.path) and not has_tag(image)  # from its controller
            may_be_absent = awaits_a_tag or privacy.is_unpublished(image)
            pulls[container] = _result(verdict, diagnosis, may_be_absent=may_be_absent)
            if not verdict.answer and _needs_a_login(image, privacy):
                yield Note(Topic.NOT_TRIED, image)
        elif verdict.answer is Answer.SERVED:  # its login only looks expired or incomplete
            pulls[container] = PullResult(Status.OK, diagnosis)
    yield replace(pod, pulls=pulls)


def _result(verdict: RegistryVerdict, diagnosis: Diagnosis, *, may_be_absent: bool) -> PullResult:
    answer = verdict.answer
    if answer is Answer.REFUSED or (answer is Answer.NOT_FOUND and not may_be_absent):
        return PullResult(Status.DENIED, diagnosis, registry=answer)
    if answer is Answer.UNKNOWN:
        return PullResult(Status.NOT_TESTED, diagnosis, Obstacle.NO_REPLY, verdict.why)
    return PullResult(Status.OK, diagnosis)


def _needs_a_login(image: str, privacy: ImagePrivacy) -> bool:
    """Tell whether its registry was reached, and the image is not known to be public."""
    reply = privacy.reply(image)
    if not reply or reply.answer in (Answer.SERVED, Answer.OUT_OF_REACH):
        return False
    return not privacy.is_public(image)
