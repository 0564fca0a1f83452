"""Gathers what a cluster shows about which images are private, and about its nodes' logins."""

import functools
from collections.abc import Iterator
from dataclasses import replace

from kindpull._analysis.diagnosis import Diagnosis, Standing
from kindpull._analysis.privacy import Grounds, ImagePrivacy, Privacy
from kindpull._audit import openshift
from kindpull._audit.credentials import AssumedCredentials
from kindpull._audit.image_states import ImageState
from kindpull._audit.online import OnlinePulls
from kindpull._audit.snapshot import ClusterSnapshot, PodGroup
from kindpull._config.options import AuditOptions
from kindpull._objects.images import Reference, is_within, parsed
from kindpull._objects.known_registries import has_both_kinds_of_image


class PrivacyEvidence:
    def __init__(
        self,
        snapshot: ClusterSnapshot,
        credentials: AssumedCredentials,
        options: AuditOptions,
        online: OnlinePulls,
    ) -> None:
        self._credentials = credentials
        self._served, with_login, without_login = set[str](), set[str](), set[str]()
        for group, (_, state, _, _), reference, found in credentials.uses:
            if state is ImageState.REFUSED:
                (with_login if found.credentials else without_login).add(reference.repository)
            elif state.is_on_the_node and _pulls_with_no_login(found, group):
                self._served.add(reference.repository)
        in_events = {Reference.parse(image).repository for _, image in snapshot.refusals}
        # A registry refuses a bad login even for a public image.
        self._refused = without_login | (in_events - with_login - self._served)
        offline = ImagePrivacy(options, self._refused, self._served)
        asking = replace(offline, registries=online.privacy.registries)
        self.grounds = functools.cache(
            lambda image: (asking if image in online.images else offline).grounds(image)
        )
        images = list(filter(parsed, snapshot.images()))
        self.unused_globs = [g for g in options.private if not any(is_within(i, g) for i in images)]
        """These globs of --private match no image, and may be misspelt."""

    def classify(self, image: str) -> Privacy:
        """A glob that may be misspelt makes no image public."""
        grounds = self.grounds(image)
        is_in_doubt = grounds is Grounds.OUTSIDE_PRIVATE and self.unused_globs
        return Privacy.UNKNOWN if is_in_doubt else grounds.privacy

    def is_surely_public(self, image: str) -> bool:
        """A secret may be meant for a registry that `--private` leaves out."""
        return self.is_public(image) and self.grounds(image) is not Grounds.OUTSIDE_PRIVATE

    def is_public(self, image: str) -> bool:
        return self.classify(image) is Privacy.PUBLIC

    def is_only_guessed_private(self, image: str) -> bool:
        """Tell whether only its host marks it as private, and no pod has a secret for it."""
        is_guess = self.grounds(image) is Grounds.OTHER_HOST
        return is_guess and Reference.parse(image).repository not in self.listed_by

    def nodes_may_have_login(self, image: str) -> bool:
        """Tell whether pods run this private image, or its neighbours, with no login in sight."""
        repository = Reference.parse(image).repository
        if repository in self._served and repository not in self._refused:
            return True
        return _registry(image) in self._pulled_with_no_login

    @functools.cached_property
    def listed_by(self) -> dict[str, str]:
        """Map each repository to a pod or workload that lists a secret for it."""
        found: dict[str, str] = {}
        for who, diagnosis in self._diagnoses():
            if len(diagnosis.secrets) > len(diagnosis.having(Standing.NO_ENTRY)):
                found.setdefault(Reference.parse(diagnosis.image).repository, who)
        return found

    @functools.cached_property
    def _pulled_with_no_login(self) -> set[str]:
        """Return the registries whose images run, though no pod has a login and none is refused."""
        running = {
            use.diagnosis.image
            for use in self._credentials.uses
            if use.image.state is ImageState.PULLED and use.diagnosis.pull_policy != "Never"
        }
        with_login = {each.image for _, each in self._diagnoses() if each.credentials}
        pulled, explained = (
            {_registry(each) for each in images if not self.is_public(each)}
            for images in (running, with_login | self._refused)
        )
        return pulled - explained

    def _diagnoses(self) -> Iterator[tuple[str, Diagnosis]]:
        for use in self._credentials.uses:
            yield f"{use.namespace}/{use.group.first_pod}", use.diagnosis
        for owner, diagnosis in self._credentials.template_uses:
            yield f"{owner.namespace}/{owner}", diagnosis


def _pulls_with_no_login(diagnosis: Diagnosis, group: PodGroup) -> bool:
    """A secret with no entry for the image may have had one, unless OpenShift made it."""
    if diagnosis.pull_policy != "Always" or group.shape.is_finished or diagnosis.logins:
        return False
    account = diagnosis.pod.account
    return all(openshift.is_account_secret(each.name, account) for each in diagnosis.secrets)


def _registry(image: str) -> str:
    """On a host that many share, such as quay.io, each owner has logins of its own."""
    reference = Reference.parse(image)
    is_shared = has_both_kinds_of_image(f"{reference.host}/any")  # one look-up for each host
    return reference.owner if is_shared else reference.host
