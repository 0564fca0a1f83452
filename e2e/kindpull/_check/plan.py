"""A release's life as steps: install, test, upgrade, rollback, rotation and delete.

The plan is lazy, because a chart may render differently once the earlier steps have been taken.
What is known with no executor, such as what was rendered, comes along as outcomes.
"""

from collections.abc import Generator, Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kindpull._analysis.notes import Note, Topic
from kindpull._analysis.outcomes import Outcome, Rendered
from kindpull._analysis.release_secrets import ReleaseSecrets
from kindpull._charts import hooks, templates
from kindpull._charts.offline import OfflineCluster
from kindpull._check import by_hand
from kindpull._check.configuring import require_an_image
from kindpull._check.dependencies import install_dependencies
from kindpull._check.operations import Operations
from kindpull._check.revision import Revision
from kindpull._check.revisions import Revisions
from kindpull._config.parsers import GitRef
from kindpull._executors.steps import (
    Apply,
    CreateNamespace,
    EvictImages,
    Milestone,
    Plan,
    Step,
    SwitchImages,
)
from kindpull._objects.inventory import pod_templates
from kindpull._objects.new_logins import with_new_logins, written_logins
from kindpull._objects.pods import PodTemplate
from kindpull._objects.pull_secrets import DATA_KEYS, SecretName
from kindpull._objects.renaming import renamed_in
from kindpull._objects.resources import Resource
from kindpull._objects.trees import text
from kindpull._sources.deployer import Deployer
from kindpull._sources.release import Release

_ALWAYS_THERE = ("default", "kube-system")


def operations_for(secrets: ReleaseSecrets) -> Operations:
    release = secrets.release
    options = secrets.old.release.options if secrets.old else release.options  # it has both images
    skipped = release.deployer.skipped_hooks
    return Operations(options.really_runs, skipped, has_operators=bool(options.images))


def prepare(secrets: ReleaseSecrets) -> Plan:
    """Put in place what must be there before Helm renders anything."""
    contents, options = secrets.release.contents, secrets.release.options
    yield from (Note(Topic.PASSED_OVER, str(each)) for each in contents.passed_over)
    yield Rendered(contents.definitions, ())
    yield CreateNamespace(options.namespace)
    yield from install_dependencies(contents.dependencies, options)
    if not secrets.old:
        yield Apply(contents.definitions)
    defined = [*contents.resources, *contents.dependencies]
    of_others = by_hand.left_to_users(secrets.of_needed_releases, defined)
    first = dict.fromkeys([*by_hand.first_secrets(secrets), *of_others])
    yield from by_hand.create_secrets(list(first))


def begin_upgrade(release: Release, before: Release) -> Plan:
    """Helm leaves old definitions as they are. They are updated here, as its manual advises."""
    old = ", ".join(map(str, release.options.upgrade_from))
    yield Note(Topic.UPGRADED, old)
    if isinstance(release.options.upgrade_from[0], GitRef):
        same = set(release.options.values_files).intersection(before.options.values_files)
        yield from (Note(Topic.SAME_VALUES, str(e)) for e in same if isinstance(e, Path))
    yield Milestone(f"Upgrading from {old}", is_on_timelines=True)
    yield SwitchImages((*release.options.images, *release.options.old_images))
    yield EvictImages()
    yield Apply(release.contents.definitions)


def life_cycle(revisions: Revisions, secrets: ReleaseSecrets, operations: Operations) -> Plan:
    release, old = secrets.release, operations.old
    contents, options, deployer = release.contents, release.options, release.deployer
    first = revisions.after(old) if old else revisions.install()
    if not (first.gaps or options.runs_dependencies or options.may_be_empty):
        require_an_image(first.everything, has_charts=bool(revisions.charts))
    listed = list(dict.fromkeys([*revisions.secrets, *secrets.also_by_hand(first.everything)]))
    defined = [*first.everything, *contents.dependencies, *secrets.of_the_old_version]
    made = by_hand.left_to_users(listed, defined)
    yield from by_hand.exchange_secrets(by_hand.first_secrets(secrets), made)
    accounts = secrets.accounts_by_hand([*first.everything, *(old.everything if old else ())])
    yield from by_hand.create_accounts(accounts)
    yield from _announce(first, deployer, never_run="install" if old else "upgrade")
    yield from _notes(revisions, first, options.namespace)
    if old:
        yield from operations.upgrade_old(first)
    else:
        yield from [Note(Topic.NOT_UPGRADED, options.name)] * bool(options.upgrade_from)
        yield Milestone("Installing")
        yield from operations.install(first)
    yield Milestone("Running the other hooks")
    yield from operations.test(first.resources)

    current = first
    if revisions.differs_on_upgrade and not old:
        current = revisions.upgrade(first)
        objects = [*first.everything, *current.everything]
        more = by_hand.left_to_users(secrets.also_by_hand(objects), objects)
        more = [each for each in more if each not in listed]
        yield from by_hand.create_secrets(more)
        yield from by_hand.create_accounts(
            [each for each in secrets.accounts_by_hand(objects) if each not in accounts]
        )
        listed, made = [*listed, *more], [*made, *more]
        yield from _announce(current, deployer, never_run="install")
    yield from revisions.unknown_workloads(first, current)
    if not old:  # a hook may rightly rely on what only the old version has
        yield from operations.change("upgrade", current)
    yield from operations.test(_hooks_only_in(current, first))
    # Either revision may be the one that is rolled back to, or deleted.
    earlier_hooks = _hooks_only_in(first, current)
    yield from operations.change("rollback", current, earlier_hooks)

    if options.rotate:
        revisions = replace(revisions, secrets=listed)
        current = yield from _rotation(release, revisions, current, made, operations)
        renamed = (renamed_in(each, revisions.new_names) for each in earlier_hooks)
        earlier_hooks = list(map(with_new_logins, renamed))
    yield Milestone("Running the hooks of a delete")
    yield from operations.delete(current, earlier_hooks)
    if options.rotate and not old:
        yield from operations.install_again(current)


def _rotation(
    release: Release,
    revisions: Revisions,
    before: Revision,
    made: Sequence[SecretName],
    operations: Operations,
) -> Generator[Step | Outcome, None, Revision]:
    yield Milestone("Rotating the secrets", is_on_timelines=True)
    rotated, names = revisions.rotated(), revisions.new_names
    created = [SecretName(each.namespace, names[each.name]) for each in made]
    yield from by_hand.create_secrets(created)
    own = {each.ref for each in before.everything}
    of_others = [r for r in before.dependencies if r.ref not in own and written_logins([r])]
    yield Apply(list(map(with_new_logins, of_others)))
    after = rotated.upgrade(before)
    wanted = by_hand.left_to_users(rotated.secrets, after.everything)
    yield from by_hand.exchange_secrets(created, wanted)
    yield from _announce(after, release.deployer, never_run="install")
    old_logins = written_logins([*before.everything, *of_others])
    yield from operations.rotate(after, made, frozenset(names), old_logins)
    return after


def _announce(revision: Revision, deployer: Deployer, *, never_run: str) -> Plan:
    """An upgrade's rendering may hold install hooks, and the reverse. Helm runs neither."""

    def is_run(template: PodTemplate) -> bool:
        events = hooks.events(template.owner)
        is_due = not events or not all(event.endswith(never_run) for event in events)
        return is_due and deployer.applies(template.owner)

    yield Rendered(revision.everything, list(filter(is_run, revision.inventory.templates)))
    yield from revision.gaps
    skipped = (each for each in revision.resources if not deployer.applies(each))
    yield from (Note(Topic.SKIPPED_HOOK, str(each.ref)) for each in skipped)


def _hooks_only_in(revision: Revision, other: Revision) -> list[Resource]:
    """Return the hooks that the other revision lacks, or has with other pull settings."""

    def essence(hook: Resource) -> Hashable:
        settings = tuple(each.pull_settings for each in pod_templates([hook]))
        return hook.id, hooks.events(hook), settings

    shared = {essence(each) for each in other.resources if hooks.events(each)}
    return [r for r in revision.resources if hooks.events(r) and essence(r) not in shared]


def _notes(revisions: Revisions, installed: Revision, namespace: str) -> Iterator[Note]:
    for each in revisions.charts:
        path = str(each.chart.path)
        yield from (Note(Topic.KEYS_SET, line, path) for line in each.describe_keys_set())
        if templates.uses_lookup(each.chart):
            if not installed.is_for_helm:
                yield Note(Topic.NO_LOOKUP, path)
            elif isinstance(each.renderer.target, OfflineCluster):
                yield Note(Topic.LOOKUP, path)
    yield from (Note(Topic.ARGO_CD, str(each.ref)) for each in installed.for_argo_cd[:1])
    for made in (each for each in installed.everything if each.origin.made_by):
        is_listed = made.name in installed.inventory.listed_secrets
        if made.is_a("Secret") and (is_listed or text(made.body, "type") in DATA_KEYS):
            yield Note(Topic.MANAGED_SECRET, f"{made.namespace}/{made.name}: {made.origin.made_by}")
    defined = {each.name for each in installed.everything if each.is_a("Namespace")}
    used = {each.namespace for each in installed.inventory.templates}
    undefined = sorted(used - defined - {namespace, *_ALWAYS_THERE})
    yield from (Note(Topic.UNDEFINED_NAMESPACE, name) for name in undefined)
