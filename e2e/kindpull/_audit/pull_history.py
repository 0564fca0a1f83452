"""Works out which pods have pulled each image with credentials, and to which nodes."""

import functools
from collections import defaultdict
from dataclasses import dataclass, field, replace

from kindpull._analysis.diagnosis import Diagnosis
from kindpull._analysis.kubelet_rules import CachedImage, PodCredential, Situation, predict
from kindpull._audit.credentials import AssumedCredentials, ContainerImage
from kindpull._audit.snapshot import ClusterSnapshot, PodGroup, node_indexes
from kindpull._host.policy import DEFAULT_POLICY
from kindpull._objects.images import Reference, parsed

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
        for shape, group in snapshot.groups.items():
            pod, namespace = credentials.running_pod(shape.identity), shape.identity.namespace
            for each, state, digest, _ in credentials.container_images(group):
                reference = parsed(each.image)
                if not (reference and state.is_on_the_node) or each.pull_policy == "Never":
                    continue
                diagnosis = credentials.diagnose(pod, namespace, each.image, each.pull_policy)
                if diagnosis.would_pull:
                    self._pulls[reference].add(group, diagnosis)
                    if digest:
                        self._pulls[digest].add(group, diagnosis)

    def pulls(self, image: ContainerImage) -> ImagePulls | None:
        reference = Reference.parse(image.container.image)
        return self._pulls.get(image.digest or reference.digest) or self._pulls.get(reference)

    def may_be_pulled(self, image: str) -> bool:
        """Say whether a pod that was not seen, such as a CronJob's, may have pulled the image."""
        return self._snapshot.is_partial or Reference.parse(image) in self._template_images

    @functools.cached_property
    def _template_images(self) -> set[Reference]:
        return {
            reference
            for owner in self._snapshot.owners.values()
            if (pod := self._credentials.next_pod(owner.identity))
            for each in owner.containers
            if each.pull_policy != "Never" and (reference := parsed(each.image))
            if self._credentials.diagnose(pod, owner.ref.namespace, each.image, "").would_pull
        }


@functools.lru_cache
def _after_pulls(keys: frozenset[PodCredential]) -> CachedImage:
    image = CachedImage(present=True, kubelet_pulled=True)
    for key in keys:
        pull = Situation(DEFAULT_POLICY, "Always", image, [key])
        image = predict(pull, public=False, accepted=[key.hash]).image
    return image
