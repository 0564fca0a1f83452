"""Accounts for every image that the input names: judged, public, or left over."""

import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

from kindpull._analysis.notes import Note, Topic
from kindpull._analysis.outcomes import Outcomes
from kindpull._charts.chart import Chart
from kindpull._objects.chart_references import ChartReference, chart_references
from kindpull._objects.images import Reference, has_tag, parsed
from kindpull._objects.named_images import NamedImage, named_images
from kindpull._objects.pods import is_workload
from kindpull._report.model import ImageResult, Status, worst


@dataclass(frozen=True)
class Accounting:
    outcomes: Outcomes
    is_public: Callable[[str], bool]
    charts: Sequence[Chart] = ()

    @functools.cached_property
    def left_over(self) -> list[NamedImage]:
        """Named outside any pod spec, private, and in no pod."""
        return [each for each in self._in_no_pod if not self.is_public(each.image)]

    @functools.cached_property
    def references(self) -> dict[ChartReference, bool]:
        """Whether each one's chart or folder is a part of the input."""
        found = (each for holder in self.outcomes.resources for each in chart_references(holder))
        return {each: self._is_given(each) for each in found}

    def images(self) -> list[ImageResult]:
        """Each once, however its name is spelt, with its worst verdict."""
        spellings: dict[Hashable, str] = {}
        places: dict[str, dict[str, list[Status]]] = {}
        for image, place, status in self._uses():
            spelling = spellings.setdefault(_key(image), image)
            places.setdefault(spelling, {}).setdefault(place, []).append(status)
        return [
            ImageResult(image, worst(s for each in own.values() for s in each), tuple(own))
            for image, own in places.items()
        ]

    def notes(self) -> Iterator[Note]:
        """On what counts as accounted for, and rests on an assumption."""
        given = (each.holder for each, is_given in self.references.items() if is_given)
        yield from (Note(Topic.GIVEN_CHART, str(each.ref)) for each in given)
        embedded = (each for each in self.outcomes.templates.values() if each.path)
        yield from (Note(Topic.AS_WRITTEN, str(each.owner.ref)) for each in embedded)
        unjudged = {each.image for each in self._in_no_pod}
        for each in self._named:
            if each.is_passed and each.image not in unjudged and is_workload(each.holder):
                yield Note(Topic.ALSO_PASSED, f"{each.image}, in {each.where} of {each.holder.ref}")

    @functools.cached_property
    def _named(self) -> list[NamedImage]:
        return [each for holder in self.outcomes.renderings for each in named_images(holder)]

    def _uses(self) -> Iterator[tuple[str, str, Status]]:
        for template in self.outcomes.templates.values():
            pulls = [pair for pod in self.outcomes.pods_of(template) for pair in pod.pulls.items()]
            yield from ((c.image, template.name, pull.status) for c, pull in pulls)
            if not pulls:
                yield from (
                    (c.image, template.name, Status.NOT_TESTED) for c in template.containers
                )
        for each in self._in_no_pod:
            status = Status.OK if self.is_public(each.image) else Status.NOT_TESTED
            yield each.image, f"{each.holder.ref} at {each.where}", status

    @functools.cached_property
    def _in_no_pod(self) -> list[NamedImage]:
        """An operator may add to a tag, and a name with no tag may get one from elsewhere."""
        pods = [*self.outcomes.templates.values(), *(each.template for each in self.outcomes.pods)]
        used = {
            (reference, each.owner.origin.by_operator)
            for each in pods
            for reference in filter(None, (parsed(c.image) for c in each.containers))
        }
        exact = {_key(str(each)) for each, _ in used} | {(r.repository, r.tag) for r, _ in used}
        repositories = {each.repository for each, _ in used}
        of_operands = {each.repository for each, by_operator in used if by_operator}
        found: dict[Hashable, NamedImage] = {}
        for each in self._named:
            named = Reference.parse(each.image)
            is_used = str(named) in exact or (named.repository, named.tag or None) in exact
            if not (
                is_used
                or named.repository in (of_operands if has_tag(each.image) else repositories)
            ):
                found.setdefault((each.holder.id, str(named)), each)
        return list(found.values())

    def _is_given(self, reference: ChartReference) -> bool:
        if reference.chart:
            return any(each.name == reference.chart for each in self.charts)
        wanted = "".join(f"/{step}" for step in reference.path.split("/") if step not in ("", "."))
        return bool(reference.path) and any(
            f"{wanted}/" in file.as_posix()
            for each in self.outcomes.resources
            if (file := each.origin.file) and each.id != reference.holder.id
        )


def _key(image: str) -> str:
    return str(parsed(image) or image)
