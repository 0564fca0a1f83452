"""Keeps a login from being refused so often that its account gets locked."""

import threading
from collections.abc import Callable

from kindpull._asking.outcomes import Outcome
from kindpull._asking.replies import NoVerdict

MOST_DOUBTS = 3
_ACCEPTED = (Outcome.SERVED, Outcome.NOT_FOUND, Outcome.NO_RIGHT)


class LoginGuard:
    """The uses of one login on one registry. They go alone until the registry has accepted it."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._was_accepted = False
        self._is_rejected = False
        self._goes_alone = True
        self._doubts = 0
        """The tries that the registry may have counted against the account."""
        self._refused: dict[str, Outcome] = {}

    @property
    def is_on_trial(self) -> bool:
        return self._goes_alone and not self._is_rejected and self._doubts < MOST_DOUBTS

    def use(self, repository: str, send: Callable[[], Outcome]) -> Outcome:
        """Call `send`, unless its outcome is known or the login has had its tries."""
        with self._turn:
            if self._is_rejected:
                return Outcome.LOGIN_REJECTED
            if repository in self._refused:
                return self._refused[repository]
            if self._doubts >= MOST_DOUBTS:
                raise NoVerdict(
                    f"has not accepted this login for {MOST_DOUBTS} other images, "
                    "and a further try might lock the account"
                )
            if self._goes_alone:
                try:
                    return self._learn(repository, send())
                except NoVerdict:
                    self._doubts += 1
                    raise
        outcome = send()
        with self._turn:
            return self._learn(repository, outcome)

    def _learn(self, repository: str, outcome: Outcome) -> Outcome:
        if outcome in _ACCEPTED:
            self._was_accepted, self._goes_alone = True, False
        elif outcome is Outcome.LOGIN_REJECTED or not self._was_accepted:
            # Once it has been accepted, a 401 may be this registry's way to refuse one repository.
            self._is_rejected = outcome is Outcome.LOGIN_REJECTED and not self._was_accepted
            self._refused[repository], self._goes_alone = outcome, True
            self._doubts += 1
        return outcome
