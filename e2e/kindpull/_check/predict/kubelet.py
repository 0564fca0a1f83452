"""The verdicts that the kubelet's rules give, on a node whose cache starts empty."""

from collections.abc import Sequence

from kindpull._analysis.diagnosis import Standing
from kindpull._analysis.kubelet_rules import CachedImage, Situation, predict
from kindpull._analysis.outcomes import Obstacle, PullResult
from kindpull._analysis.pull_outcome import PullOutcome
from kindpull._check.prober import Pull
from kindpull._check.pull_secret_view import PullSecretView
from kindpull._host.policy import DEFAULT_POLICY
from kindpull._report.model import Status


class PredictedKubelet:
    def __init__(self) -> None:
        self._cache: dict[str, CachedImage] = {}

    def evict(self) -> None:
        self._cache = {}

    def decide(self, pulls: Sequence[Pull], view: PullSecretView) -> dict[Pull, PullResult]:
        return {pull: self._decide(pull) for pull in pulls}

    def _decide(self, pull: Pull) -> PullResult:
        diagnosis = pull.expected
        if isinstance(diagnosis, Obstacle):
            return PullResult(Status.NOT_TESTED, obstacle=diagnosis)
        image = self._cache.get(pull.full_name, CachedImage())
        situation = Situation(DEFAULT_POLICY, pull.policy, image, diagnosis.credentials)
        prediction = predict(situation, public=pull.public, accepted=diagnosis.accepted)
        if diagnosis.having(Standing.UNPARSABLE) and prediction.outcome is not PullOutcome.ABSENT:
            return PullResult.of(PullOutcome.DENIED, diagnosis)
        self._cache[pull.full_name] = prediction.image
        return PullResult.of(prediction.outcome, diagnosis)
