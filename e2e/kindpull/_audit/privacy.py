"""Decides which images are private, from the user's flags and from what the cluster shows."""

import functools
from enum import Enum, auto

from kindpull._analysis.diagnosis import Standing
from kindpull._audit.credentials import AssumedCredentials
from kindpull._audit.image_states import ImageState
from kindpull._audit.snapshot import ClusterSnapshot
from kindpull._config.options import AuditOptions
from kindpull._objects.images import Reference, is_within, matches_glob, parsed

_ALWAYS_PUBLIC = ("docker.io/library/", "registry.k8s.io/", "public.ecr.aws/", "mcr.microsoft.com/")


class Privacy(Enum):
    PUBLIC = auto()
    SUSPECTED = auto()
    """Some pod lists a secret for the image, or a misspelt --private may have meant it."""
    PRIVATE = auto()


class PrivacyEvidence:
    def __init__(
        self, snapshot: ClusterSnapshot, credentials: AssumedCredentials, options: AuditOptions
    ) -> None:
        self._options = options
        self.listed_by: dict[str, str] = {}
        """This maps each repository to a pod or workload that lists a secret for it."""
        self._public: set[str] = set()
        with_login, without_login = set[str](), set[str]()
        for shape, group in snapshot.groups.items():
            pod, namespace = credentials.running_pod(shape.identity), shape.identity.namespace
            has_no_secret = not (pod.secrets or shape.is_finished)
            for each, state, _, _ in credentials.container_images(group):
                if not (reference := parsed(each.image)):
                    continue
                found = credentials.diagnose(pod, namespace, each.image, each.pull_policy)
                if len(found.secrets) > len(found.having(Standing.NO_ENTRY)):
                    self.listed_by.setdefault(
                        reference.repository, f"{namespace}/{group.first_pod}"
                    )
                if state is ImageState.REFUSED:
                    (with_login if found.credentials else without_login).add(reference.repository)
                elif state.is_on_the_node and each.pull_policy == "Always" and has_no_secret:
                    self._public.add(reference.repository)
        for record in snapshot.owners.values():
            if (admitted := credentials.next_pod(record.identity)) and any(admitted.secrets):
                namespace = record.ref.namespace
                for each in (each for each in record.containers if parsed(each.image)):
                    found = credentials.diagnose(admitted, namespace, each.image, each.pull_policy)
                    if len(found.secrets) > len(found.having(Standing.NO_ENTRY)):
                        repository = Reference.parse(each.image).repository
                        self.listed_by.setdefault(repository, f"{namespace}/{record.ref}")
        in_events = {Reference.parse(image).repository for _, image in snapshot.refusals}
        # A registry refuses a bad login even for a public image.
        self._refused = without_login | (in_events - with_login - self._public)
        images = list(filter(parsed, snapshot.images()))
        self.unused_globs = [g for g in options.private if not any(is_within(i, g) for i in images)]
        """These globs of --private match no image, and may be misspelt."""
        self.classify = functools.cache(self._classify)

    def _classify(self, image: str) -> Privacy:
        options, repository = self._options, Reference.parse(image).repository
        if any(matches_glob(image, glob) for glob in options.public):
            return Privacy.PUBLIC
        if any(is_within(image, glob) for glob in options.private + options.also_private):
            return Privacy.PRIVATE
        if repository.startswith(_ALWAYS_PUBLIC):
            return Privacy.PUBLIC
        if repository in self._refused:
            return Privacy.PRIVATE
        is_in_doubt = self.unused_globs if options.private else repository in self.listed_by
        return (
            Privacy.SUSPECTED if is_in_doubt and repository not in self._public else Privacy.PUBLIC
        )
