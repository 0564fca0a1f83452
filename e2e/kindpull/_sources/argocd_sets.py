"""An ApplicationSet, as a release that holds the Applications that it generates."""

import collections
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kindpull._charts import argo_cd
from kindpull._config.options import Options
from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._objects.labels import selects
from kindpull._objects.resources import Resource, stub
from kindpull._objects.trees import Tree, dig, mapping, mappings, merge_patched, strings, text
from kindpull._sources.argocd_files import Repositories
from kindpull._sources.argocd_generators import Generators, kind_of, live_kinds
from kindpull._sources.argocd_templates import Templates
from kindpull._sources.release import Contents, Release, Rendering
from kindpull._sources.source import NotFollowed, Surroundings


def follow_set(release: Release, holder: Resource, around: Surroundings) -> Release:
    generators = mappings(holder.body, "spec", "generators")
    live = [next(live_kinds(each), "") for each in generators]
    if live and all(live):
        raise NotFollowed(f"its {live[0]} generator needs a live service")
    followed = release.followed_to([], namespace=holder.namespace)
    return replace(followed, rendering=Rendering(build=_Generation(holder, around.project)))


@dataclass(frozen=True)
class _Generation:
    holder: Resource
    project: Path

    @property
    def _spec(self) -> Tree:
        return mapping(self.holder.body, "spec")

    def __call__(self, options: Options) -> Contents:
        """A generator that gives no answer becomes a set of its own, so that the others go on."""
        generators = dict(enumerate(mappings(self._spec, "generators"), 1))
        usable = {number: each for number, each in generators.items() if not any(live_kinds(each))}
        try:
            found = list(self._applications(list(usable.values()), options))
        except (UsageError, NotFollowed) as error:
            if len(generators) == 1:
                raise error if isinstance(error, UsageError) else UsageError(f"{error}.") from None
            found, usable = [], {}
        for name, count in collections.Counter(text(r, "metadata", "name") for r in found).items():
            if count > 1 or not name:
                raise UsageError(f"Each Application needs a name of its own, and {name!r} is not.")
        found += (self._alone(*each) for each in generators.items() if each[0] not in usable)
        origin, namespace = replace(self.holder.origin, occurrence=0), self.holder.namespace
        return Contents(manifests=[Resource(each, origin, namespace) for each in found])

    def _alone(self, number: int, generator: Tree) -> Tree:
        name, spec = f"generator-{number}", self._spec | {"generators": [generator]}
        return stub(self.holder.api_version, self.holder.kind, name, spec=spec)

    def _applications(self, generators: Sequence[Tree], options: Options) -> Iterator[Tree]:
        spec = self._spec
        flags = [each for _, each in strings(spec.get("goTemplateOptions"))]
        templates = Templates(
            bool(spec.get("goTemplate")), "missingkey=error" in flags, options.settings
        )
        source = Generators(templates, Repositories(self.holder, self.project), options)
        jobs = [
            ([template, text(spec, "templatePatch")], parameters)
            for each in generators
            for own in [mapping(each, kind_of(each), "template")]
            for template in [_completed(own, mapping(spec, "template"))]
            for parameters in source.parameters(each)
        ]
        for filled, patch in templates.filled(jobs):
            patches = [each.data for each in parse(patch, "Its templatePatch")]
            made = merge_patched(filled, mapping(patches, 0))
            name = text(made, "metadata", "name")
            body = stub(self.holder.api_version, "Application", name, spec=mapping(made, "spec"))
            yield argo_cd.in_wave(body, self._step(mapping(made, "metadata", "labels")))

    def _step(self, labels: Tree) -> int:
        """Only a RollingSync orders a set's Applications. Their own sync waves do not."""
        is_rolling = dig(self._spec, "strategy", "type") == "RollingSync"
        steps = mappings(self._spec, "strategy", "rollingSync", "steps") if is_rolling else []
        return next((n for n, each in enumerate(steps) if selects(each, labels)), len(steps))


def _completed(own: Tree, shared: Tree) -> Tree:
    """Fill in, from the set's template, what a generator's own leaves empty."""
    result = dict(shared)
    for key, value in own.items():
        if isinstance(value, dict) and key != "valuesObject":
            result[key] = _completed(value, mapping(shared, key))
        elif value:
            result[key] = value
    return result
