"""The releases that one release deploys through Flux or Argo CD, and what each of them sees."""

import argparse
import functools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kindpull._charts.assignments import in_helms_order
from kindpull._check.flags import read_flags
from kindpull._check.gitops.local_release import LocalRelease
from kindpull._check.one_pass import Pass
from kindpull._check.options import Options, Provided
from kindpull._check.release_specs import ReleaseSpec
from kindpull._check.steps import STORED
from kindpull._objects.managed_secrets import MAKERS
from kindpull._objects.resources import Resource


@dataclass(frozen=True)
class Above:
    """Of the releases that deploy one, in one of their passes."""

    paths: Sequence[Path] = ()
    resources: Sequence[Resource] = ()
    variant: str = ""


@dataclass
class Deployed:
    parent: ReleaseSpec
    above: Above
    """Of the parent."""
    check: Callable[[ReleaseSpec, Resource, Above], Provided]
    """It is given the object that holds the release."""
    _seen: dict[Hashable, Provided] = field(default_factory=dict)

    def check_those_of(self, options: Options, checked: Pass) -> Provided:
        """On its own cluster, each sees the objects beside its holder and of its `dependsOn`.

        One that an earlier pass deployed is checked again only if it now sees other objects.
        """
        releases, earlier = checked.following.releases, set(self._seen)
        common = options.provided | Provided((), tuple(filter(_is_shared, checked.resources)))
        above = Above(
            (*self.above.paths, *options.paths),
            (*self.above.resources, *checked.resources),
            checked.variant,
        )
        results: dict[LocalRelease, Provided] = {}

        def check(release: LocalRelease) -> Provided:
            if release not in results:
                results[release] = Provided()  # Flux would wait for ever in a circle
                needed = map(check, release.dependencies_among(releases))
                beside = Provided() if release.cluster else common
                provided = functools.reduce(Provided.__or__, needed, beside)
                sight = hash(repr([each.body for each in (common | provided).resources]))
                if (key := (release.essence, sight)) not in earlier:
                    spec = _spec_of(release, release.name_among(releases), self.parent, provided)
                    self._seen[key] = self.check(spec, release.holder, above)
                results[release] = self._seen[key]
            return results[release]

        provided = [(each, check(each)) for each in releases]
        return functools.reduce(Provided.__or__, (p for r, p in provided if not r.cluster), common)


def _spec_of(
    release: LocalRelease, name: str, parent: ReleaseSpec, provided: Provided
) -> ReleaseSpec:
    """It has the flags of the release that deploys it, but for those that say what that is."""
    cleared: dict[str, object] = {
        key: []
        for key in ("values", "set", "set_string", "set_json", "secret_key", "apply", "with")
    }
    own = {"paths": [], "release": release.name, "namespace": release.namespace}
    flags = argparse.Namespace(**(vars(parent.flags) | cleared | own))
    options = replace(
        read_flags(flags),
        paths=release.paths,
        values_files=release.values,
        assignments=in_helms_order(release.assignments),
        dependencies=parent.options.dependencies,
        provided=provided,
        has_final_values=True,
        may_be_empty=True,
    )
    return ReleaseSpec(f"{parent.name}/{name}", flags, options, parent.settings)


def _is_shared(resource: Resource) -> bool:
    return resource.is_a(*STORED, "PriorityClass", "RuntimeClass") or resource.kind in MAKERS
