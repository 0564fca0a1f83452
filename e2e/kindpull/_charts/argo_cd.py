"""The order in which Argo CD applies an application's objects: by phase, and then by wave."""

import itertools
from collections.abc import Iterable

from kindpull._charts import hooks
from kindpull._objects.pods import is_workload
from kindpull._objects.resources import Resource
from kindpull._objects.trees import Tree, dig, with_value

_HOOK = "argocd.argoproj.io/hook"
_WAVE = "argocd.argoproj.io/sync-wave"
_PHASES = ("PreSync", "Sync", "PostSync", "SyncFail", "PreDelete", "PostDelete", "Skip")
_OF_HELM = {
    **dict.fromkeys(("pre-install", "pre-upgrade"), "PreSync"),
    **dict.fromkeys(("post-install", "post-upgrade"), "PostSync"),
}


def is_annotated(resource: Resource) -> bool:
    return bool(own_phases(resource) or resource.annotation(_WAVE))


def own_phases(resource: Resource) -> tuple[str, ...]:
    return tuple(each for each in _words(resource, _HOOK) if each in _PHASES)


def waves(phase: str, resources: Iterable[Resource]) -> list[list[Resource]]:
    """A wave is applied all at once, and has to be healthy before the next one starts."""
    due = sorted(hooks.by_kind(each for each in resources if phase in _phases(each)), key=wave_of)
    return [list(wave) for _, wave in itertools.groupby(due, wave_of)]


def wave_of(resource: Resource) -> int:
    return hooks.first_number(resource, _WAVE, hooks.WEIGHT)


def in_wave(body: Tree, number: int) -> Tree:
    return with_value(body, ("metadata", "annotations", _WAVE), str(number)) if number else body


def is_hook(resource: Resource) -> bool:
    return bool(own_phases(resource) or hooks.events(resource))


def holds_up_its_wave(resource: Resource) -> bool:
    """Whether it is not healthy until its pods have pulled."""
    has_pods = is_workload(resource) or (resource.group, resource.kind) == (
        "argoproj.io",
        "Rollout",
    )
    is_idle = resource.kind == "CronJob" or dig(resource.body, "spec", "replicas") == 0
    return is_hook(resource) or (has_pods and not is_idle)


def is_deleted_on_success(resource: Resource) -> bool:
    """That is when the whole sync has succeeded, and not as early as in Helm."""
    is_asked = "HookSucceeded" in _words(resource, f"{_HOOK}-delete-policy")
    return is_hook(resource) and (is_asked or hooks.is_deleted_on_success(resource))


def _phases(resource: Resource) -> Iterable[str]:
    mapped = [_OF_HELM.get(event, "") for event in hooks.events(resource)]
    return own_phases(resource) or mapped or ["Sync"]


def _words(resource: Resource, annotation: str) -> list[str]:
    return [word.strip() for word in resource.annotation(annotation).split(",")]
