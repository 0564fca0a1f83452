"""Decides whether the pods that run are evidence for secrets that were not read."""

import functools
from collections import defaultdict
from collections.abc import Callable

from kindpull._analysis.diagnosis import Diagnosis, ProviderStanding, Standing
from kindpull._analysis.secrets import nearly_match
from kindpull._audit import openshift
from kindpull._audit.credentials import AssumedCredentials, ImageUse
from kindpull._objects.images import Reference

_Names = frozenset[str]


class UnreadSecrets:
    """Unread secrets count for a registry if a pod with no others runs an image from there."""

    def __init__(self, credentials: AssumedCredentials, is_public: Callable[[str], bool]) -> None:
        self._credentials = credentials
        self._uses: dict[str, dict[_Names, dict[str, list[ImageUse]]]] = defaultdict(dict)
        """These are by namespace, by the secrets that may have pulled, and by host."""
        for use in credentials.uses:
            has_run = use.image.state.is_on_the_node and use.diagnosis.accepted
            if has_run and not is_public(use.diagnosis.image):
                hosts = self._uses[use.namespace].setdefault(usable_secrets(use.diagnosis), {})
                hosts.setdefault(use.reference.host, []).append(use)
        self._is_shown = functools.cache(self._find_evidence)

    def lack_evidence(self, namespace: str, diagnosis: Diagnosis) -> bool:
        """Say whether a pull rests on unread secrets that no pod speaks for."""
        if diagnosis.provider is ProviderStanding.ACCEPTED:
            return False
        names, host = usable_secrets(diagnosis), Reference.parse(diagnosis.image).host
        return not self._is_shown(namespace, names, host, diagnosis.pod.account)

    def near_names(self, namespace: str, names: _Names) -> list[str]:
        """Return the secrets of running pods whose names nearly match one of these."""
        others = {name for each in self._uses[namespace] for name in each} - names
        return sorted(each for each in others if any(nearly_match(each, own) for own in names))

    def _find_evidence(self, namespace: str, names: _Names, host: str, account: str) -> bool:
        if not all(self._credentials.is_unread(namespace, each) for each in names):
            return True
        if any(openshift.is_account_secret(each, account) for each in names):
            return True
        known = self._uses[namespace]
        subsets = [names] * (names in known) or [each for each in known if each < names]
        return any(host in known[e] and self._has_pulled(namespace, e, host) for e in subsets)

    def _has_pulled(self, namespace: str, names: _Names, host: str) -> bool:
        """Secrets that may be for another registry, or misspelt, need a pull of their own."""
        hosts = self._uses[namespace][names]
        if len(hosts) <= len(names) and len(self._uses[namespace]) == 1:
            return True
        if any(self._is_own_pull(use, names) for use in hosts[host]):
            return True
        return len(hosts) <= len(names) and not self.near_names(namespace, names)

    def _is_own_pull(self, use: ImageUse, names: _Names) -> bool:
        nodes = use.group.nodes
        for others, their_nodes in self._nodes[use.reference].items():
            nodes &= ~their_nodes if names.isdisjoint(others) else nodes
        return bool(nodes) or use.diagnosis.pull_policy == "Always"

    @functools.cached_property
    def _nodes(self) -> dict[Reference, dict[_Names, int]]:
        """Map each image and the secrets that may have pulled it to the nodes that have it."""
        found: dict[Reference, dict[_Names, int]] = defaultdict(lambda: defaultdict(int))
        for names, hosts in (each for own in self._uses.values() for each in own.items()):
            for use in (each for own in hosts.values() for each in own):
                found[use.reference][names] |= use.group.nodes
        return found


def usable_secrets(diagnosis: Diagnosis) -> _Names:
    return frozenset(each.name for each in diagnosis.having(Standing.ACCEPTED))
