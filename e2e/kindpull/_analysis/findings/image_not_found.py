"""image-not-found: with `--online`, the registry has no such image."""

from collections.abc import Iterator

from kindpull._analysis.denial import explain_not_found
from kindpull._analysis.findings.fault import Fault
from kindpull._analysis.outcomes import Outcomes
from kindpull._analysis.wording import listing, when
from kindpull._report.model import Severity


def find(outcomes: Outcomes) -> Iterator[Fault]:
    for pod in (each for each in outcomes.pods if each.not_found):
        explanations = [explain_not_found(image) for image in pod.not_found]
        cause = "\n".join(dict.fromkeys(each.message for each in explanations))
        yield Fault(
            explanations[0].code,
            Severity.ERROR,
            pod.template,
            f"It cannot pull {listing(pod.not_found)}{when(pod.phase)}.\n{cause}",
            explanations[0].fix,
            ("image", "containers"),
            cause=cause,
            images=pod.not_found,
        )
