"""Finds another pod whose secrets would work for a denied one."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from kindpull._analysis.outcomes import Outcomes, PodResult
from kindpull._objects.pods import PodTemplate
from kindpull._objects.pull_secrets import SecretName, matching, parse_secret
from kindpull._objects.resources import Resource
from kindpull._objects.token_expiry import could_be_valid_now

_WITH_NO_OBJECTS = ("pre-install", "post-delete", "PreSync", "PostDelete")


@dataclass(frozen=True)
class Siblings:
    outcomes: Outcomes
    by_hand: Sequence[SecretName]

    @functools.cached_property
    def defined(self) -> dict[SecretName, Resource]:
        secrets = (each for each in self.outcomes.resources if each.is_a("Secret"))
        return {SecretName(each.namespace, each.name): each for each in secrets}

    def model_for(self, pod: PodResult) -> PodTemplate | None:
        """One of the same subchart comes first, since it reads the same values."""
        template, origin = pod.template, pod.template.owner.origin
        if template.secrets_field:
            return None
        subchart = origin.template.rpartition("templates/")[0]
        fitting = (
            each
            for near in (f"{subchart}templates/" if origin.chart else "", "")
            for each in self._models.get(template.namespace, ())
            if each.id != template.id and each.owner.origin.chart == origin.chart
            if not each.path or each.owner.id == template.owner.id
            if each.owner.origin.template.startswith(near) and self._would_work(each, pod)
        )
        return next(fitting, None)

    @functools.cached_property
    def _models(self) -> dict[str, list[PodTemplate]]:
        """By namespace, the input's templates that list secrets of their own and pull."""
        models: dict[str, list[PodTemplate]] = {}
        for pod in self.outcomes.pods:
            each = pod.template
            is_plain = not (
                each.owner.origin.by_operator or each.secrets_field or pod.phase.rotated
            )
            if is_plain and pod.pulled and each.identity.secrets and not pod.missing_secrets:
                models.setdefault(each.namespace, []).append(each)
        return models

    def _would_work(self, model: PodTemplate, pod: PodResult) -> bool:
        """The input's own secrets may not be there yet when a hook runs, or not any more."""
        names = [SecretName(model.namespace, name) for name in model.identity.secrets]
        if any(name in self.by_hand and name not in self.defined for name in names):
            return True
        secrets = (self.defined[name] for name in names if name in self.defined)
        auths = [auth for each in secrets for auth in parse_secret(each.body).auths]
        return pod.phase.hook not in _WITH_NO_OBJECTS and all(
            any(could_be_valid_now(auth.credentials) for auth in matching(auths, container.image))
            for container in pod.denied
        )
