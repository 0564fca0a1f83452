"""Picks one pod's requests out of its node's. The registry's log names no pod, so events decide."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from kindpull._kube.watch import Event
from kindpull._pulls.observe import REFUSAL, UNRESOLVED
from kindpull._registry.access_log import Request

_EVENT_RESOLUTION = timedelta(seconds=1)
_ONE_ATTEMPT = timedelta(seconds=2)
"""The kubelet backs off for longer than this between two attempts of one pod."""


def own_requests(
    of_node: Iterable[Request], image: str, born: datetime, events: Sequence[Event]
) -> list[Request]:
    """Keep the requests that fit the time and the outcome of this pod's pulls of an image."""
    about = [each for each in events if f'"{image}"' in each.message]
    starts = [each.time for each in about if each.reason == "Pulling"]
    successes = [each for each in about if each.message.startswith("Successfully pulled")]
    failures = [each for each in about if each.message.startswith("Failed to pull")]
    ends = [each.time for each in (*successes, *failures)]
    if not (starts or ends) and any(e.reason in ("Pulled", "ErrImageNeverPull") for e in about):
        return []  # the node's cache decided

    requests = [each for each in of_node if each.time >= born]
    if ends and max(ends) >= max(starts, default=born):  # no pull is under way
        requests = [each for each in requests if each.time < max(ends) + _EVENT_RESOLUTION]
        is_denial = (REFUSAL.search(e.message) or UNRESOLVED.search(e.message) for e in failures)
        if not successes and all(is_denial):
            requests = [each for each in requests if each.status != 200]
    return _once_for_each_attempt(requests)


def _once_for_each_attempt(requests: Iterable[Request]) -> list[Request]:
    """Pods that pull one image at one moment leave equal lines, and one stands for this pod's."""
    kept: list[Request] = []
    last: dict[str, datetime] = {}
    for each in requests:
        if str(each) not in last or each.time - last[str(each)] >= _ONE_ATTEMPT:
            last[str(each)] = each.time
            kept.append(each)
    return kept
