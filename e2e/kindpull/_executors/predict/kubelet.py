"""The verdicts that the kubelet's rules give, on a node whose cache starts empty."""

from collections.abc import Sequence

from kindpull._analysis.diagnosis import Standing
from kindpull._analysis.kubelet_rules import (
    CachedImage,
    RuleName,
    Situation,
    parses_secrets_only_when_needed,
    predict,
)
from kindpull._analysis.outcomes import Obstacle, PullResult
from kindpull._analysis.pull_outcome import PullOutcome
from kindpull._executors.prober import Pull
from kindpull._executors.pull_secret_view import PullSecretView
from kindpull._host.policy import Policy
from kindpull._report.model import Status


class PredictedKubelet:
    def __init__(self, minor_version: int, policy: Policy) -> None:
        self._policy = policy
        self._parses_lazily = parses_secrets_only_when_needed(minor_version)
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
        situation = Situation(self._policy, pull.probe_policy, image, diagnosis.credentials)
        prediction = predict(situation, public=pull.public, accepted=diagnosis.accepted)
        is_unread = prediction.outcome is PullOutcome.ABSENT or (
            self._parses_lazily and prediction.rule.name is RuleName.OPEN
        )
        if diagnosis.having(Standing.UNPARSABLE) and not is_unread:
            return PullResult.of(PullOutcome.DENIED, diagnosis)
        self._cache[pull.full_name] = prediction.image
        return PullResult.of(prediction.outcome, diagnosis)
