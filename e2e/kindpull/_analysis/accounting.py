"""Accounts for every image that the input names: judged, in need of no secret, or left over."""

import functools
import re
from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kindpull._analysis.notes import Note, Topic
from kindpull._analysis.outcomes import Outcomes, Rendered
from kindpull._analysis.privacy import ImagePrivacy
from kindpull._analysis.registry_verdict import registry_answer
from kindpull._asking.registries import Answer
from kindpull._charts.chart import Chart
from kindpull._objects.chart_references import ChartReference, chart_references, is_a_given_folder
from kindpull._objects.images import Reference, has_tag, parsed
from kindpull._objects.known_kinds import known_kind
from kindpull._objects.named_images import NamedImage, named_images
from kindpull._objects.pods import is_workload
from kindpull._objects.policies.reading import is_policy, may_generate_pods
from kindpull._objects.references import References
from kindpull._objects.resources import Resource, is_built_in
from kindpull._objects.trees import text
from kindpull._report.model import ImageResult, RegistryAnswer, Status, each_image_once
from kindpull._sources.gaps import Gap

_DEFAULT_ROLE = re.compile(
    r"cluster-admin|admin|edit|view|system:.*|extension-apiserver-authentication-reader"
)


@dataclass(frozen=True)
class Accounting:
    outcomes: Outcomes
    privacy: ImagePrivacy
    charts: Sequence[Chart] = ()
    """Those that the user named."""
    settled: Container[Hashable] = ()
    """The ids of the objects whose chart or folder is checked as a release of its own, of those
    that hold its values, and of hooks that never run."""
    not_followed: Mapping[Resource, Gap] = field(default_factory=dict)
    """The objects that deploy something which is not checked, each with the reason."""
    paths: Sequence[Path] = ()
    """Those that the user named."""

    @functools.cached_property
    def left_over(self) -> list[NamedImage]:
        """Named outside any pod spec, private, and in no pod."""
        return [each for each in self._in_no_pod if not self.privacy.needs_no_secret(each)]

    def why_left_over(self, named: NamedImage) -> str:
        reply = None if named.has_unknown_host else self.privacy.reply(named.image)
        if reply and reply.answer is Answer.UNKNOWN:
            return f"no pod has it, and {reply.why}"
        if reply and reply.answer is Answer.REFUSED:
            return "no pod has it, and its registry was asked and wants a login"
        if reply and self.privacy.lacks_tag(named.image):
            return "no pod has it, and its registry was asked and has no such tag"
        return "no pod has it"

    @functools.cached_property
    def known_images(self) -> list[str]:
        """Those whose names are valid, and whose hosts are not a variable."""
        pods = [*self.outcomes.templates.values(), *(each.template for each in self.outcomes.pods)]
        images = [container.image for each in pods for container in each.containers]
        images += (each.image for each in self._in_no_pod if not each.has_unknown_host)
        return list(filter(parsed, dict.fromkeys(images)))

    @functools.cached_property
    def references(self) -> dict[ChartReference, bool]:
        """Whether each one's chart or folder is a part of the input."""
        found = (each for holder in self.outcomes.resources for each in chart_references(holder))
        known = {each.id for each in self.not_followed}
        found = (r for r in found if r.holder.id not in self.settled and r.holder.id not in known)
        return {each: self._is_given(each) for each in found}

    def images(self) -> list[ImageResult]:
        """Each once, however its name is spelt, with its worst verdict."""
        missing = {image for pod in self.outcomes.pods for image in pod.not_found}
        said = {
            each: registry_answer(self.privacy, each, is_missing=each in missing)
            for each in self.known_images
        }
        return each_image_once(
            ImageResult(image, status, (place,), said.get(image, RegistryAnswer.NOT_ASKED))
            for image, place, status in self._uses()
        )

    def images_outside_secrets(self) -> set[str]:
        of_pods = {c.image for each in self.outcomes.templates.values() for c in each.containers}
        return of_pods | {each.image for each in self._in_no_pod if not each.holder.is_a("Secret")}

    def notes(self) -> Iterator[Note]:
        """On what counts as accounted for, and rests on an assumption."""
        given = (each.holder for each, is_given in self.references.items() if is_given)
        yield from (Note(Topic.GIVEN_CHART, str(each.ref)) for each in given)
        embedded = (each for each in self.outcomes.templates.values() if each.path)
        yield from (Note(Topic.AS_WRITTEN, str(each.owner.ref)) for each in embedded)
        yield from self._not_given()
        unjudged = {each.image for each in self._in_no_pod}
        for each in self._named:
            if each.is_passed and each.image not in unjudged and is_workload(each.holder):
                yield Note(Topic.ALSO_PASSED, f"{each.image}, in {each.where} of {each.holder.ref}")

    def _not_given(self) -> Iterator[Note]:
        resources = self.outcomes.resources
        roles = {(each.kind, each.name) for each in resources}
        for each in resources:
            absent = [str(ref).rstrip("/") for ref in self._names.absent(each)]
            kind, name = (text(each.body, "roleRef", key) for key in ("kind", "name"))
            if name and (kind, name) not in roles and not _DEFAULT_ROLE.fullmatch(name):
                absent.append(f"{kind}/{name}")
            yield from (Note(Topic.NOT_GIVEN, f"{what}, of {each.ref}") for what in absent)

    @functools.cached_property
    def _named(self) -> list[NamedImage]:
        holders = (each for each in self.outcomes.renderings if each.id not in self.settled)
        holders = (each for each in holders if not is_policy(each) or may_generate_pods(each))
        return [each for holder in holders for each in named_images(holder)]

    def _uses(self) -> Iterator[tuple[str, str, Status]]:
        for template in self.outcomes.templates.values():
            pulls = [pair for pod in self.outcomes.pods_of(template) for pair in pod.pulls.items()]
            yield from ((c.image, template.name, pull.status) for c, pull in pulls)
            if not pulls:
                yield from (
                    (c.image, template.name, Status.NOT_TESTED) for c in template.containers
                )
        for each in self._in_no_pod:
            status = Status.OK if self.privacy.needs_no_secret(each) else Status.NOT_TESTED
            yield each.image, f"{each.holder.ref} at {each.where}", status

    @functools.cached_property
    def _in_no_pod(self) -> list[NamedImage]:
        """An operator may add to a tag, and a name with no tag may get one from elsewhere."""
        pods = [*self.outcomes.templates.values(), *(each.template for each in self.outcomes.pods)]
        mutated = {each.id for each in pods if each.is_mutated}  # a webhook may replace an image
        pods += (t for r in self.outcomes.of_type(Rendered) for t in r.templates if t.id in mutated)
        users: dict[str, set[Hashable]] = {}
        of_operands = set()
        for each in pods:
            written = each.change.written_images if each.change else ()
            for used in filter(None, map(parsed, (*written, *(c.image for c in each.containers)))):
                for spelling in (str(used), f"{used.repository}:{used.tag}", used.repository):
                    users.setdefault(spelling, set()).add(each.owner.id)
                if each.owner.origin.by_operator:
                    of_operands.add(used.repository)
        found: dict[Hashable, NamedImage] = {}
        for one in self._named:
            named = Reference.parse(one.image)
            spellings = [str(named), f"{named.repository}:{named.tag}" * bool(named.tag)]
            spellings += [named.repository] * (not has_tag(one.image))
            own = [users[each] for each in spellings if each in users]
            is_used = any(one.holder.id in each for each in own) or (
                own and not self._is_for_another_pod(one)
            )
            if not (is_used or named.repository in of_operands):
                found.setdefault((one.holder.id, str(named)), one)
        return list(found.values())

    def _is_for_another_pod(self, named: NamedImage) -> bool:
        """That one pod can pull an image says nothing of a second pod's secrets."""
        holder = named.holder
        if is_workload(holder) or known_kind(holder.body).release:
            return False
        is_operand = not is_built_in(holder.group) and has_tag(named.image)
        return (is_operand or named.is_in_a_container) and not self._names.is_followed(holder)

    @functools.cached_property
    def _names(self) -> References:
        return References(self.outcomes.resources)

    def _is_given(self, reference: ChartReference) -> bool:
        """The holder's own chart or folder may only share its name, or be rendered differently."""
        own = reference.holder.origin
        if reference.chart:
            return any(c.name == reference.chart and c.path != own.chart for c in self.charts)
        return is_a_given_folder(reference, self.paths, self.outcomes.resources)
