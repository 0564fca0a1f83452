"""Gathers what a cluster shows about which images are private."""

import functools

from kindpull._analysis.diagnosis import Standing
from kindpull._analysis.privacy import Grounds, ImagePrivacy, Privacy
from kindpull._audit.credentials import AssumedCredentials
from kindpull._audit.image_states import ImageState
from kindpull._audit.snapshot import ClusterSnapshot
from kindpull._config.options import AuditOptions
from kindpull._objects.images import Reference, is_within, parsed


class PrivacyEvidence:
    def __init__(
        self, snapshot: ClusterSnapshot, credentials: AssumedCredentials, options: AuditOptions
    ) -> None:
        self.listed_by: dict[str, str] = {}
        """This maps each repository to a pod or workload that lists a secret for it."""
        served, with_login, without_login = set[str](), set[str](), set[str]()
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
                    served.add(reference.repository)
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
        refused = without_login | (in_events - with_login - served)
        self.grounds = functools.cache(ImagePrivacy(options, refused, served).grounds)
        images = list(filter(parsed, snapshot.images()))
        self.unused_globs = [g for g in options.private if not any(is_within(i, g) for i in images)]
        """These globs of --private match no image, and may be misspelt."""

    def classify(self, image: str) -> Privacy:
        """A glob that may be misspelt makes no image public."""
        grounds = self.grounds(image)
        is_in_doubt = grounds is Grounds.OUTSIDE_PRIVATE and self.unused_globs
        return Privacy.UNKNOWN if is_in_doubt else grounds.privacy

    def may_be_the_nodes(self, image: str) -> bool:
        """Tell whether only its host marks it as private, and no pod has a secret for it."""
        is_listed = Reference.parse(image).repository in self.listed_by
        return self.grounds(image) is Grounds.OTHER_HOST and not is_listed
