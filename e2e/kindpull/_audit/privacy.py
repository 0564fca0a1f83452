"""Which images need a login, by the user's flags and by what the cluster shows."""

import functools
from enum import Enum, auto

from kindpull._analysis.diagnosis import Standing
from kindpull._audit.image_states import ImageState
from kindpull._audit.logins import AssumedLogins
from kindpull._audit.population import Population
from kindpull._config.options import AuditOptions
from kindpull._objects.images import Reference, is_within, matches_glob, parsed

_ALWAYS_PUBLIC = ("docker.io/library/", "registry.k8s.io/", "public.ecr.aws/", "mcr.microsoft.com/")


class Privacy(Enum):
    PUBLIC = auto()
    SUSPECTED = auto()
    """Some pod lists a secret for it, or a misspelt --private may have been meant for it."""
    PRIVATE = auto()


class PrivacyEvidence:
    def __init__(
        self, population: Population, logins: AssumedLogins, options: AuditOptions
    ) -> None:
        self._options = options
        self.hints: dict[str, str] = {}
        """For each repository, something that lists a secret for it."""
        self._open: set[str] = set()
        with_login, without_login = set[str](), set[str]()
        for shape, group in population.groups.items():
            pod, namespace = logins.as_it_runs(shape.identity), shape.identity.namespace
            is_bare = not (pod.secrets or shape.is_over)
            for each, state, _, _ in logins.uses(group):
                if not (reference := parsed(each.image)):
                    continue
                found = logins.diagnose(pod, namespace, each.image, each.pull_policy)
                if len(found.secrets) > len(found.having(Standing.NO_ENTRY)):
                    self.hints.setdefault(reference.repository, f"{namespace}/{group.first_pod}")
                if state is ImageState.REFUSED:
                    (with_login if found.credentials else without_login).add(reference.repository)
                elif state.is_on_the_node and each.pull_policy == "Always" and is_bare:
                    self._open.add(reference.repository)
        for record in population.owners.values():
            if (admitted := logins.next_pod(record.identity)) and any(admitted.secrets):
                namespace = record.ref.namespace
                for each in (each for each in record.containers if parsed(each.image)):
                    found = logins.diagnose(admitted, namespace, each.image, each.pull_policy)
                    if len(found.secrets) > len(found.having(Standing.NO_ENTRY)):
                        repository = Reference.parse(each.image).repository
                        self.hints.setdefault(repository, f"{namespace}/{record.ref}")
        in_events = {Reference.parse(image).repository for _, image in population.refusals}
        # A registry refuses a bad login even for a public image.
        self._refused = without_login | (in_events - with_login - self._open)
        images = list(filter(parsed, population.images()))
        self.unmatched = [g for g in options.private if not any(is_within(i, g) for i in images)]
        """The globs of --private that may be misspelt."""
        self.of = functools.cache(self._of)

    def _of(self, image: str) -> Privacy:
        options, repository = self._options, Reference.parse(image).repository
        if any(matches_glob(image, glob) for glob in options.public):
            return Privacy.PUBLIC
        if any(is_within(image, glob) for glob in options.private + options.also_private):
            return Privacy.PRIVATE
        if repository.startswith(_ALWAYS_PUBLIC):
            return Privacy.PUBLIC
        if repository in self._refused:
            return Privacy.PRIVATE
        is_in_doubt = self.unmatched if options.private else repository in self.hints
        return Privacy.SUSPECTED if is_in_doubt and repository not in self._open else Privacy.PUBLIC
