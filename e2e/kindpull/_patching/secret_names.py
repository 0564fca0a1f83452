"""Which of the user's own secrets a pod should list. No name is made up."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kindpull._analysis.outcomes import PodResult
from kindpull._analysis.secrets import Existence, nearly_match
from kindpull._objects.pods import PodTemplate, secret_names
from kindpull._objects.pull_secrets import SecretName, matching, parse_secret
from kindpull._objects.resources import Resource, is_dns_subdomain
from kindpull._objects.trees import last_key, strings
from kindpull._patching.case import Case
from kindpull._patching.written_objects import written_name

_VARIABLE = re.compile(r"\$\{|\{\{")


def names_in(value: object) -> list[str]:
    """Return the names that a list of any shape holds."""
    return list(dict.fromkeys(each for _, each in strings(value) if is_dns_subdomain(each)))


@dataclass(frozen=True)
class SecretChoice:
    case: Case
    owner: Resource
    template: PodTemplate | None

    @functools.cached_property
    def denied(self) -> PodResult | None:
        """A pod counts too if it is refused for an empty value that is no list."""
        if not self.template:
            return None
        is_blank = self.template.spec.get("imagePullSecrets") in ("", {})
        pods = self.case.advisor.outcomes.pods_of(self.template)
        return next((each for each in pods if each.denied or is_blank), None)

    @functools.cached_property
    def account(self) -> Resource | None:
        """The pod's ServiceAccount, if the release has it."""
        accounts = (r for r in self.case.advisor.outcomes.resources if r.is_a("ServiceAccount"))
        wanted = self.template.runs_as if self.template else None
        return next((each for each in accounts if (each.namespace, each.name) == wanted), None)

    def corrected(self, name: str) -> str:
        """Return the secret that a missing one nearly matches, or else the same name."""
        written = [self.as_written(each) for each in self._present]
        if name in (*self._present, *written):
            return name
        return next((each for each in written if nearly_match(each, name)), name)

    def all_corrected(self, value: object) -> list[str]:
        """Return the names in a list of any shape, or none if it holds what may not be dropped."""
        found = [(last_key(path), self.corrected(each)) for path, each in strings(value) if each]
        are_names = all(
            not key.startswith("$") and (is_dns_subdomain(name) or _VARIABLE.search(name))
            for key, name in found
        )
        return list(dict.fromkeys(name for _, name in found)) if are_names else []

    def as_written(self, name: str) -> str:
        """kustomize renames a secret that it builds, and the references to it."""
        secret, entry = self._defined.get(name), self.owner.origin.entry.file
        is_renamed = secret and not self.owner.origin.chart and secret.origin.entry.file == entry
        return written_name(self.case, secret) if secret and is_renamed else name

    def additions(self) -> Iterator[list[str]]:
        """Yield the names to add to those that the pod has, the likeliest first.

        A pod that lists a missing secret needs that secret, unless it only hides its account's.
        """
        if not (pod := self.denied):
            return
        lent = secret_names(self.account.body) if self.account else ()
        names = [each for each in self._present if each not in pod.secrets]
        names = [each for each in names if each in lent or not pod.missing_secrets]
        ranked = [self._for_image(each.image, names, lent) for each in pod.denied or pod.pulls]
        for rank in range(2 if ranked and all(ranked) else 0):
            chosen = (own[min(rank, len(own) - 1)] for own in ranked)
            yield [self.as_written(each) for each in dict.fromkeys(chosen)]

    def _for_image(self, image: str, names: Sequence[str], lent: Sequence[str]) -> list[str]:
        """A secret that is known to open the registry leads, and one known not to is left out."""
        used = {
            name
            for pod in self.case.advisor.outcomes.pods
            if pod.pulled and any(_host(each.image) == _host(image) for each in pod.pulls)
            for name in pod.secrets
        }
        logins = {name: parse_secret(each.body).auths for name, each in self._defined.items()}
        fitting = (e for e in names if not logins.get(e) or matching(logins[e], image))
        return sorted(fitting, key=lambda e: (e not in lent, e not in used, not logins.get(e)))

    @property
    def _namespace(self) -> str:
        return (self.template or self.owner).namespace

    @functools.cached_property
    def _defined(self) -> dict[str, Resource]:
        secrets = self.case.advisor.pull_secrets
        everywhere = secrets.graph.pull_secrets_on(secrets.release.cluster)
        return {each.name: each for each in everywhere if each.namespace == self._namespace}

    @functools.cached_property
    def _present(self) -> list[str]:
        """The pull secrets of the namespace, less the one that kindpull puts into keys."""
        advisor, release = self.case.advisor, self.case.release
        secrets, declared = advisor.pull_secrets, [each.name for each in release.options.secrets]
        listed = (each.name for each in advisor.secrets if each.namespace == self._namespace)
        names = (*declared, secrets.own_name(self._namespace), *self._defined, *listed)
        return [
            each
            for each in dict.fromkeys(filter(None, names))
            if each in declared or not (release.sets_keys and each == secrets.key_name)
            if each in self._defined
            or secrets.known.existence(SecretName(self._namespace, each)) is not Existence.MISSING
        ]


def _host(image: str) -> str:
    return image.partition("/")[0]
