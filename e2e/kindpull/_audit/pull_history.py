"""Works out which pods have pulled each image with credentials, and to which nodes."""

import functools
from collections import defaultdict
from dataclasses import dataclass, field, replace

from kindpull._analysis.diagnosis import Diagnosis
from kindpull._analysis.kubelet_rules import CachedImage, PodCredential, Situation, predict
from kindpull._audit.credentials import AssumedCredentials, ContainerImage, is_assumed
from kindpull._audit.snapshot import ClusterSnapshot, PodGroup, node_indexes
from kindpull._host.policy import DEFAULT_POLICY
from kindpull._objects.images import Reference

_ANY_NODE = -1


@dataclass
class ImagePulls:
    nodes: int = 0
    _groups: list[PodGroup] = field(default_factory=list)
    """A group is kept only if it is the first, or is on a node that no earlier one is on."""
    _pulls: list[tuple[int, Diagnosis]] = field(default_factory=list)

    def add(self, group: PodGroup, diagnosis: Diagnosis) -> None:
        self._groups += [group] * bool(group.nodes & ~self.nodes or not self._groups)
        self.nodes |= group.nodes
        self._pulls.append((group.nodes, diagnosis))

    def puller(self, nodes: int) -> PodGroup:
        """Return pods that have pulled the image, on one of these nodes if there are any."""
        sharing = (each for each in self._groups if each.nodes & nodes)
        return next(sharing) if self.nodes & nodes else self._groups[0]

    def are_assumed(self, nodes: int) -> bool:
        """Say whether the pulls on these nodes, or else on any, rest on unread secrets alone."""
        shared = nodes & self.nodes
        pulls = (each for own, each in self._pulls if own & shared or not shared)
        return all(is_assumed(login) for each in pulls for login in each.logins)

    def cached_images(self, image: str, nodes: int) -> list[CachedImage]:
        """Return the image's state on these nodes. If none has pulled it, assume every pull."""
        repository = Reference.parse(image).repository
        shared = list(node_indexes(nodes & self.nodes)) or [_ANY_NODE]
        return list(map(_after_pulls, {frozenset(self._keys[repository, n]) for n in shared}))

    @functools.cached_property
    def _keys(self) -> dict[tuple[str, int], set[PodCredential]]:
        """Map each repository and node to the credentials that may have pulled there."""
        found: dict[tuple[str, int], set[PodCredential]] = defaultdict(set)
        for nodes, pull in self._pulls:
            # A secret may have several entries, and it is not known which of them pulled.
            working = (key for key in pull.credentials if key.hash in pull.accepted)
            keys = {replace(key, identity=key.hash) for key in working}
            for node in (_ANY_NODE, *node_indexes(nodes)):
                found[Reference.parse(pull.image).repository, node] |= keys
        return found


class PullHistory:
    """The kubelet keeps pull records by image ID, so pulls are found by digest and by name."""

    def __init__(self, snapshot: ClusterSnapshot, credentials: AssumedCredentials) -> None:
        self._snapshot, self._credentials = snapshot, credentials
        self._pulls: dict[Reference | str, ImagePulls] = defaultdict(ImagePulls)
        self._without_login: dict[Reference | str, int] = defaultdict(int)
        for group, (each, state, digest, _), reference, diagnosis in credentials.uses:
            if not state.is_on_the_node or each.pull_policy == "Never":
                continue
            for key in (reference, digest) if digest else (reference,):
                if diagnosis.would_pull:
                    self._pulls[key].add(group, diagnosis)
                elif not diagnosis.credentials:
                    self._without_login[key] |= group.nodes

    def nodes_without_login(self, image: ContainerImage) -> int:
        """Return the nodes on which a pod with no login would pull the image, if it is public."""
        reference = Reference.parse(image.container.image)
        by_digest = self._without_login[image.digest or reference.digest]
        return by_digest | self._without_login[reference]

    def pulls(self, image: ContainerImage) -> ImagePulls | None:
        reference = Reference.parse(image.container.image)
        return self._pulls.get(image.digest or reference.digest) or self._pulls.get(reference)

    def may_be_pulled(self, image: str) -> bool:
        """Say whether a pod that was not seen, such as a CronJob's, may have pulled the image."""
        return self._snapshot.is_partial or Reference.parse(image) in self._template_images

    @functools.cached_property
    def _template_images(self) -> set[Reference]:
        return {
            Reference.parse(each.image)
            for _, each in self._credentials.template_uses
            if each.pull_policy != "Never" and each.would_pull
        }


@functools.lru_cache
def _after_pulls(keys: frozenset[PodCredential]) -> CachedImage:
    image = CachedImage(present=True, kubelet_pulled=True)
    for key in keys:
        pull = Situation(DEFAULT_POLICY, "Always", image, [key])
        image = predict(pull, public=False, accepted=[key.hash]).image
    return image
