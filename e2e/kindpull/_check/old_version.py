"""What `--upgrade-from` names: installed before the release, and not judged."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from kindpull._analysis.notes import Note, Topic
from kindpull._analysis.outcomes import Outcome, RealRun, Rejection, Watched
from kindpull._analysis.release_secrets import ReleaseSecrets
from kindpull._charts.render import Target
from kindpull._check import by_hand
from kindpull._check.configuring import configure
from kindpull._check.operations import Operations
from kindpull._check.revision import Revision
from kindpull._config.options import Options
from kindpull._executors.steps import Apply, Milestone, Plan, Probe, SwitchImages
from kindpull._host.errors import UsageError, blaming
from kindpull._objects.pods import TEMPLATE_PATHS, PodTemplate, is_workload
from kindpull._objects.resources import Resource
from kindpull._objects.trees import with_value
from kindpull._sources.release import Release

_MARK = "kindpull.dev/old-version"
"""The upgrade takes this off a pod template, so its pod is replaced even if its tag stays."""


def install_old_version(
    new: ReleaseSecrets, operations: Operations, target: Callable[[], Target]
) -> Plan:
    assert new.old
    old, options = new.old.release, new.old.release.options
    yield Milestone("Installing the old version")
    yield SwitchImages(options.images)
    yield Apply(old.contents.definitions)
    first = by_hand.first_secrets(new)
    early = [each for each in by_hand.first_secrets(new.old) if each not in first]
    yield from by_hand.create_secrets(early)
    revision = configure(old, new.old, target()).install()
    for gap in revision.gaps:
        raise UsageError(f"It looks up an object that is not there. Helm says:\n{gap.helm_says}")
    objects = revision.everything
    listed = by_hand.left_to_users(new.old.also_by_hand(objects), objects)
    yield from by_hand.create_secrets([e for e in listed if e not in (*first, *early)])
    steps = operations.install_old(_as_old(revision, options), [*early, *listed])
    yield from (each for each in steps if not isinstance(each, Probe))


def blaming_the_old_version(new: Release) -> contextlib.AbstractContextManager[None]:
    """`--explore` must still see Helm's own error, to try another switch."""
    return contextlib.nullcontext() if new.is_switched_on else blaming("--upgrade-from")


def what_still_counts(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """Keep only what tells whether the old version was really there."""
    for each in outcomes:
        if isinstance(each, RealRun | Watched):
            yield each
        elif isinstance(each, Rejection):
            yield Note(Topic.OLD_REFUSED, str(each.resource.ref))


def _as_old(revision: Revision, options: Options) -> Revision:
    def marked(each: Resource) -> Resource:
        body = each.body
        if is_workload(each) and options.really_runs(PodTemplate.of(each)):
            field = (*TEMPLATE_PATHS[each.kind], "metadata", "annotations", _MARK)
            body = with_value(body, field, "true")
        label = f"the old {each.origin.template or each.origin.label.rpartition('/')[2]}"
        origin = replace(each.origin, label=label, file=None, chart=None, is_old=True)
        return replace(each, body=body, origin=origin)

    own, applied = ([marked(r) for r in each] for each in (revision.resources, revision.applied))
    return replace(revision, resources=own, applied=applied)
