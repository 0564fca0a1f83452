"""no-pull-secret as a warning: no key of a chart reaches a pod whose images are all public."""

from collections.abc import Iterator

from kindpull._analysis.findings.advice import Advisor
from kindpull._analysis.findings.fault import SECRET_FIELDS, Fault
from kindpull._analysis.outcomes import Outcomes
from kindpull._config.codes import Code
from kindpull._report.model import Severity


def find(outcomes: Outcomes, advisor: Advisor) -> Iterator[Fault]:
    """Only a chart's author is asked this, which is when the keys are set."""
    for pod in outcomes.pods:
        images, chart = [each.image for each in pod.pulls], pod.template.owner.origin.chart
        has_none = images and pod.pulled and not pod.secrets
        is_asked = chart and advisor.pull_secrets.release.sets_keys_of(chart)
        if has_none and is_asked and all(map(advisor.privacy.is_public, images)):
            yield Fault(
                Code.NO_PULL_SECRET,
                Severity.WARNING,
                pod.template,
                "It gets no pull secret from the keys that were set. Its images are public, so it "
                "fails only for users who pull through a private mirror.",
                advisor.on_missing_secret(pod).fix,
                SECRET_FIELDS,
                images=images,
            )
