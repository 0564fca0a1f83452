"""One command: each release in turn, on one cluster, into one report."""

import contextlib
import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from kindpull._analysis.baseline_files import BaselineFiles
from kindpull._analysis.notes import Note, Topic
from kindpull._charts.render import RenderError
from kindpull._check import merging
from kindpull._check.baseline_scope import given_input, was_checked
from kindpull._check.deployed import Deployed
from kindpull._check.deployed_specs import Above
from kindpull._check.merging import ReleaseFindings, is_of_a_switch
from kindpull._check.one_pass import Checker, OnKind
from kindpull._check.options import Options, Provided
from kindpull._check.passes import Passes
from kindpull._check.private_globs import left_public, misspelt, refusal
from kindpull._check.read_ahead import ReadAhead
from kindpull._check.relatives import Relatives
from kindpull._check.release_specs import ReleaseSpec
from kindpull._check.reporting import Judged
from kindpull._check.request import CheckRequest
from kindpull._host.errors import UsageError
from kindpull._host.progress import say
from kindpull._objects.resources import Resource
from kindpull._report.model import Report


def run_check(request: CheckRequest, report: Report) -> None:
    given = [each.options.baseline for each in request.releases]
    baselines = BaselineFiles("check", given, request.write_baseline, given_input(request))
    notes: list[Note] = []
    with contextlib.ExitStack() as stack:
        ahead = ReadAhead()
        on_kind = _on_kind(request, report, stack, ahead.read)
        run = _Releases(request, baselines, on_kind, ahead, report)
        try:
            run.check_all()
            run.refuse_misspelt_globs()
            findings = [f for each in run.found for one in each.passes for f in one.findings]
            checked = functools.partial(was_checked, request, run.found, run.elsewhere)
            workloads = [w for each in run.found for one in each.passes for w in one.workloads]
            notes += baselines.settle(findings, checked, workloads)
        finally:
            by_release = bool(request.listed) or len(run.found) > 1
            merging.fill(report, run.found, notes, by_release=by_release)
    if failed := [each.name for each in run.found if each.errors]:
        raise UsageError(
            f"{len(failed)} of {len(run.found)} releases could not be checked: {', '.join(failed)}."
        )


def _on_kind(
    request: CheckRequest,
    report: Report,
    stack: contextlib.ExitStack,
    meanwhile: Callable[[], None],
) -> OnKind:
    @functools.cache
    def session() -> OnKind:
        from kindpull._check.kind.session import Session  # a prediction needs none of this

        return Session(request.settings, report, stack, meanwhile).executor

    return lambda *given: session()(*given)  # noqa: PLW0108 (it must stay lazy)


@dataclass
class _Releases:
    request: CheckRequest
    baselines: BaselineFiles
    on_kind: OnKind
    ahead: ReadAhead
    report: Report
    found: list[ReleaseFindings] = field(default_factory=list)
    elsewhere: list[ReleaseFindings] = field(default_factory=list)
    """Of releases that were not chosen, and were predicted only to see their images."""
    is_quiet: bool = False

    def check_all(self) -> None:
        specs = self.request.releases
        self.found += map(self._findings_for, specs)
        for spec, found, later in itertools.zip_longest(specs, list(self.found), specs[1:]):
            self.ahead.expect(later)
            first_deployed = len(self.found)
            self._check(spec, found, Above(self.request.root), Relatives())
            own = [found, *self.found[first_deployed:]]
            if globs := misspelt(spec.own_private, own):
                found.errors.append(str(refusal(globs, own)))

    def refuse_misspelt_globs(self) -> None:
        """A part of the project may rightly match none, so the rest is asked until one does."""
        wanted = self.request.must_match
        for spec in self.request.others() if misspelt(wanted, self.found) else ():
            if misspelt(wanted, self.found, self.elsewhere):
                request = replace(self.request, releases=[spec])
                other = replace(
                    self,
                    request=request,
                    baselines=BaselineFiles("check", [], None),
                    found=[],
                    is_quiet=True,
                )
                other.check_all()
                self.elsewhere += other.found
        if globs := misspelt(wanted, self.found, self.elsewhere):
            for each in self.found:
                each.is_finished = not left_public([each])
            raise refusal(globs, self.found)

    def _findings_for(self, spec: ReleaseSpec) -> ReleaseFindings:
        reproduce = self.request.reproduce(spec.name.partition("/")[0])
        return ReleaseFindings(spec.name, spec.options.namespace, reproduce)

    def _check(
        self,
        spec: ReleaseSpec,
        found: ReleaseFindings,
        above: Above,
        relatives: Relatives,
        holder: Resource | None = None,
    ) -> Provided:
        """Then the releases that it deploys. Returns what its own values put on the cluster."""
        checker = Checker(
            spec.settings,
            self.baselines.acceptance(spec.name, spec.options.ignores, spec.options.baseline),
            functools.partial(above.follow, spec.options),
            self.on_kind,
            self.report.redactor,
            self.ahead.take,
        )
        passes = Passes(checker, found, functools.partial(self._announce, spec.name), above.variant)
        try:
            options = _with_what_it_needs(spec, checker)
            passes.run(options, spec.variants)
            if spec.not_run:
                found.add(Judged(notes=[Note(Topic.NOT_PREDICTED, each) for each in spec.not_run]))
        except UsageError as error:
            if not self.request.listed and not above.paths:
                raise
            if holder and isinstance(error, RenderError) and is_of_a_switch(above.variant):
                passes.leave_unchecked(holder, error, spec.options)
            else:
                found.errors.append(f"With {above.variant}: " * bool(above.variant) + str(error))
        found.is_finished = True
        deployed = Deployed(spec, above, relatives, functools.partial(self._check_within, found))
        provided = [deployed.check_those_of(*each) for each in passes.done]
        return next(iter(provided), spec.options.provided)

    def _check_within(
        self,
        parent: ReleaseFindings,
        spec: ReleaseSpec,
        holder: Resource,
        above: Above,
        relatives: Relatives,
    ) -> Provided:
        """Each pass of the parent adds to the same findings."""
        key = spec.name, spec.options.namespace, holder.ref, holder.origin.label
        if key not in parent.deployed:
            parent.deployed[key] = self._findings_for(spec)
            self.found.append(parent.deployed[key])
        parent.deployed[key].is_finished = False
        return self._check(spec, parent.deployed[key], above, relatives, holder)

    def _announce(self, release: str, variant: str) -> None:
        if not self.is_quiet and (self.request.listed or variant or len(self.found) > 1):
            say(f"Checking {release}{variant and f' with {variant}'}")


def _with_what_it_needs(spec: ReleaseSpec, checker: Checker) -> Options:
    provided = spec.options.provided
    for each in spec.needs:
        provided |= checker.provided_by(each.name, _with_what_it_needs(each, checker))
    return replace(spec.options, provided=provided) if spec.needs else spec.options
