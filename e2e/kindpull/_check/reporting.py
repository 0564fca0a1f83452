"""Turns the outcomes of one pass into workloads, findings and notes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from kindpull._analysis.accounting import Accounting
from kindpull._analysis.controllers import allowing_for_controllers
from kindpull._analysis.doubts import Doubts, owners_with_a_secret
from kindpull._analysis.findings import not_rotated
from kindpull._analysis.findings.advice import Advisor, Trial
from kindpull._analysis.findings.collect import Acceptance, all_faults, collect_findings
from kindpull._analysis.identities import Identities
from kindpull._analysis.notes import Note, Topic
from kindpull._analysis.online import allowing_for_registries, privacy_in_a_check
from kindpull._analysis.outcomes import (
    AssumedAccount,
    Outcome,
    Outcomes,
    PodResult,
    Rejection,
    Undefined,
    UnknownField,
    Watched,
)
from kindpull._analysis.privacy import Grounds, ImagePrivacy
from kindpull._analysis.registry_verdict import registry_notes
from kindpull._analysis.release_secrets import ReleaseSecrets
from kindpull._analysis.unknown_variables import allowing_for_variables
from kindpull._analysis.workload_results import workload_results
from kindpull._charts.configured import ConfiguredChart
from kindpull._charts.random_names import StableNames
from kindpull._config.codes import Ignore
from kindpull._objects.images import Reference
from kindpull._objects.pull_secrets import SecretName
from kindpull._report.model import Finding, ImageResult, Severity, WorkloadResult
from kindpull._sources.graph import Graph
from kindpull._sources.reading import source_of
from kindpull._sources.release import Release


@dataclass(frozen=True)
class Judged:
    workloads: Sequence[WorkloadResult] = ()
    findings: Sequence[Finding] = ()
    images: Sequence[ImageResult] = ()
    notes: Sequence[Note] = ()
    watched_seconds: float = 0
    used_ignores: Collection[Ignore] = ()
    left_public: Collection[str] = ()
    """The repositories that count as public only because `--private` does not match them."""
    images_run: Collection[str] = ()
    images_outside_secrets: Collection[str] = ()
    """These are shown even if one happens to contain a password."""
    made_by_hand: Collection[SecretName] = ()
    first_denial: PodResult | None = None
    has_rotated_any: bool = False
    if_none_rotated: "Judged | None" = None
    """What to add if no other release has had anything to rotate either."""
    advisor: Advisor | None = None
    """What a patch is made from. It is large, so it is kept only if one is wanted."""


def judge(
    release: Release,
    sequence: Sequence[Outcome],
    secrets: ReleaseSecrets,
    charts: Sequence[ConfiguredChart],
    tries: Trial | None,
    acceptance: Acceptance,
) -> Judged:
    """`tries` is None for a check that was cut short, which can render nothing more."""
    graph, options, contents = secrets.graph, release.options, secrets.release.contents
    sequence = list(allowing_for_variables(sequence, contents.dependencies))
    sequence = list(allowing_for_registries(sequence, contents, options))
    outcomes = Outcomes(list(allowing_for_controllers(list(_sparing_dependencies(sequence)))))
    owners = owners_with_a_secret(outcomes)
    privacy = replace(
        privacy_in_a_check(options), keys_are_set=release.sets_keys, owners_with_a_secret=owners
    )
    doubts = Doubts(outcomes, privacy, secrets)
    outcomes = doubts.applied()
    advisor = Advisor(outcomes, secrets, privacy, charts, tries)
    accounting = _accounting(graph, release, advisor, privacy)
    privacy.ask_ahead(accounting.known_images)
    stable_names = StableNames(charts if tries else ())
    namesakes = () if release.parent else graph.given.contents.inventory.templates
    templates = {each.id: each for each in namesakes} | outcomes.templates
    identities = Identities(templates.values(), stable_names)
    collected = collect_findings(all_faults(accounting, advisor), identities, acceptance)

    images = accounting.images()
    names = accounting.known_images
    outside = (each for each in names if privacy.grounds(each) is Grounds.OUTSIDE_PRIVATE)
    public = sorted({Reference.parse(each).repository for each in outside})
    followed = {str(r.holder.ref) for r in graph.children_of(release) if r.holder and r.is_followed}
    notes = [*outcomes.of_type(Note), *accounting.notes(), *_on_operators(outcomes)]
    notes += registry_notes(privacy, names)
    notes += (Note(Topic.FOLLOWED, each) for each in sorted(followed))
    notes += (Note(Topic.NOT_PRIVATE, each) for each in public)
    notes += (Note(Topic.NODE_CREDENTIALS, glob) for glob in options.node_credentials)
    assumed = (each for each in doubts.made_by_hand() if secrets.is_assumed(each))
    notes += (Note(Topic.ASSUMED, name) for name in sorted({each.name for each in assumed}))
    accounts = (each.account for each in outcomes.of_type(AssumedAccount))
    notes += (Note(Topic.ASSUMED_ACCOUNT, f"{each.namespace}/{each.name}") for each in accounts)
    idle = collect_findings(not_rotated.find_idle(outcomes, privacy), identities, acceptance)
    failing = {(f.namespace, f.stable_id) for f in collected.findings if _fails(f)}
    denials = (
        each
        for each in outcomes.pods
        if any(not pull.registry for pull in each.denied.values())  # a sealed node shows no other
        if (each.template.namespace, identities.stable_id(each.template)) in failing
    )
    return Judged(
        workload_results(outcomes, identities, collected.accepted),
        collected.findings,
        images,
        notes,
        sum(each.seconds for each in outcomes.of_type(Watched)),
        collected.used_ignores,
        public,
        [c.image for each in outcomes.runs.values() for c in each.template.containers],
        accounting.images_outside_secrets(),
        doubts.made_by_hand(),
        next(denials, None),
        not_rotated.has_rotated_any(outcomes, privacy),
        Judged(findings=idle.findings, used_ignores=idle.used_ignores) if idle.findings else None,
        advisor if options.settings.patch or options.settings.sarif else None,
    )


def _fails(finding: Finding) -> bool:
    return finding.severity is Severity.ERROR and not finding.ignored


def _accounting(
    graph: Graph, release: Release, advisor: Advisor, privacy: ImagePrivacy
) -> Accounting:
    """An object is settled if another release answers for it, or if it is never applied."""
    objects = advisor.outcomes.resources
    unfollowed = {each.holder: each.gap for each in graph.unfollowed(release) if each.holder}
    holders = {each.id for each in release.contents.written if source_of(each)}
    holders -= {r.holder.id for r in graph.children_of(release) if r.holder and not r.is_followed}
    unapplied = {r.id for r in objects if r.origin.is_dependency or not release.deployer.applies(r)}
    return Accounting(
        advisor.outcomes,
        privacy,
        () if release.parent else [each.chart for each in advisor.charts],
        holders | unapplied | graph.value_holders,
        unfollowed,
        () if release.parent else release.options.paths,
    )


def _sparing_dependencies(sequence: Sequence[Outcome]) -> Iterator[Outcome]:
    for each in sequence:
        if isinstance(each, Undefined):
            if not (each.resource.origin.is_dependency or source_of(each.resource)):
                yield Note(Topic.NO_DEFINITION, str(each.resource.ref))
        elif not (
            isinstance(each, Rejection | UnknownField) and each.resource.origin.is_dependency
        ):
            yield each
        elif isinstance(each, Rejection):
            yield Note(Topic.DEPENDENCY_REFUSED, str(each.resource.ref))


def _on_operators(outcomes: Outcomes) -> Iterator[Note]:
    watches = outcomes.of_type(Watched)
    for first in watches[:1]:
        silence = f"--operator-wait allows {first.quiet_seconds:g} s with no activity"
        yield Note(Topic.WATCHED, f"for {sum(each.seconds for each in watches):.0f} s; {silence}")
        yield from (
            Note(Topic.NOT_CREATED, str(r.ref))
            for r in outcomes.resources
            if r.is_a("Deployment", "DaemonSet", "StatefulSet") and r.id not in outcomes.runs
        )
        claimed = {**first.node.labels, **first.node.resources}
        yield from (Note(Topic.NODE_FEATURES, "=".join(pair)) for pair in claimed.items())
