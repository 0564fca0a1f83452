"""not-rotated: `--rotate` has not changed a login that a pod needs, so it has shown nothing."""

from collections.abc import Iterable, Iterator

from kindpull._analysis.diagnosis import ProviderStanding
from kindpull._analysis.findings.fault import SECRET_FIELDS, Fault
from kindpull._analysis.outcomes import Outcomes, PodResult, Rotation
from kindpull._analysis.privacy import ImagePrivacy
from kindpull._analysis.wording import listing
from kindpull._config.codes import Code
from kindpull._report.model import Severity


def find(outcomes: Outcomes, privacy: ImagePrivacy) -> Iterator[Fault]:
    if not outcomes.of_type(Rotation):
        return
    old = _logins((each for each in outcomes.pods if not each.phase.rotated), privacy)
    for template in outcomes.templates.values():
        last = [each for each in outcomes.pods_of(template) if each.phase.rotated][-1:]
        if (logins := _logins(last, privacy)) and logins <= old:
            names = listing(f'"{each}"' for each in last[0].secrets)
            message = f"It still pulls with the old login of {names}, which kindpull cannot change."
            fix = "Have a Secret of the input hold that login, or one that is made by hand."
            yield Fault(Code.NOT_ROTATED, Severity.WARNING, template, message, fix, SECRET_FIELDS)


def find_idle(outcomes: Outcomes, privacy: ImagePrivacy) -> Iterator[Fault]:
    """Yield one fault if no pod needs a secret at all. A denial says more than this would."""
    is_idle = not (_logins(outcomes.pods, privacy) or any(each.denied for each in outcomes.pods))
    for pod in outcomes.pods[:1] if is_idle and outcomes.of_type(Rotation) else ():
        message = "--rotate had nothing to rotate: no pod pulls a private image with a secret."
        fix = "Say which images are private with --private, or leave --rotate out."
        yield Fault(Code.NOT_ROTATED, Severity.WARNING, pod.template, message, fix, SECRET_FIELDS)


def has_rotated_any(outcomes: Outcomes, privacy: ImagePrivacy) -> bool:
    return bool(_logins((each for each in outcomes.pods if each.phase.rotated), privacy))


def _logins(pods: Iterable[PodResult], privacy: ImagePrivacy) -> set[str]:
    """Return the hashes of the logins with which these pods pull private images."""
    diagnoses = (pull.diagnosis for pod in pods for pull in pod.pulls.values())
    return {
        login
        for each in filter(None, diagnoses)
        if not (privacy.is_public(each.image) or each.provider is ProviderStanding.ACCEPTED)
        for login in each.accepted
    }
