"""A release's life as steps: install, test, upgrade, rollback, rotation and delete.

The plan is lazy, because a chart may render differently once the earlier steps have been taken.
What is known with no executor, such as what was rendered, comes along as outcomes.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from kindpull._analysis.notes import Note, Topic
from kindpull._analysis.outcomes import AssumedAccount, Rendered
from kindpull._analysis.release_secrets import ReleaseSecrets
from kindpull._charts import hooks, templates
from kindpull._charts.offline import OfflineCluster
from kindpull._check.configuring import require_an_image
from kindpull._check.dependencies import install_dependencies
from kindpull._check.operations import Operations
from kindpull._check.revision import Revision
from kindpull._check.revisions import Revisions
from kindpull._executors.steps import Apply, CreateNamespace, CreateSecrets, DeleteSecrets, Plan
from kindpull._objects.inventory import pod_templates
from kindpull._objects.pods import PodTemplate
from kindpull._objects.pull_secrets import DATA_KEYS, SecretName
from kindpull._objects.renaming import renamed_in
from kindpull._objects.resources import Origin, Ref, Resource, stub
from kindpull._objects.trees import text
from kindpull._sources.deployer import Deployer
from kindpull._sources.release import Contents, Release

_ALWAYS_THERE = ("default", "kube-system")


def prepare(release: Release, secrets: ReleaseSecrets) -> Plan:
    """Put in place what must be there before Helm renders anything."""
    contents, options = release.contents, release.options
    yield from (Note(Topic.PASSED_OVER, str(each)) for each in contents.passed_over)
    yield Rendered(contents.definitions, ())
    yield CreateNamespace(options.namespace)
    yield from install_dependencies(contents.dependencies, options)
    yield Apply(contents.definitions)
    of_others = _left_to_users(
        secrets.of_needed_releases, [*contents.resources, *contents.dependencies]
    )
    yield from _create_secrets(
        list(dict.fromkeys([*_first_secrets(contents, secrets), *of_others]))
    )


def life_cycle(release: Release, revisions: Revisions, secrets: ReleaseSecrets) -> Plan:
    contents, options, deployer = release.contents, release.options, release.deployer
    operations = Operations(
        options.really_runs, deployer.skipped_hooks, has_operators=bool(options.images)
    )
    installed = revisions.install()
    if not (installed.gaps or options.runs_dependencies or options.may_be_empty):
        require_an_image(installed.everything, has_charts=bool(revisions.charts))
    listed = dict.fromkeys([*revisions.secrets, *secrets.also_by_hand(installed.everything)])
    revisions = replace(revisions, secrets=list(listed))
    by_hand = _left_to_users(listed, [*installed.everything, *contents.dependencies])
    yield from _exchange_secrets(_first_secrets(contents, secrets), by_hand)
    accounts = secrets.accounts_by_hand(installed.everything)
    yield from _create_accounts(accounts)
    yield from _announce(installed, deployer, never_run="upgrade")
    yield from _notes(revisions, installed, options.namespace)
    yield from operations.install(installed)
    yield from operations.test(installed.resources)

    current = installed
    if revisions.differs_on_upgrade:
        current = revisions.upgrade(installed)
        objects = [*installed.everything, *current.everything]
        more = [
            e for e in _left_to_users(secrets.also_by_hand(objects), objects) if e not in listed
        ]
        yield from _create_secrets(more)
        yield from _create_accounts(
            [e for e in secrets.accounts_by_hand(objects) if e not in accounts]
        )
        revisions, by_hand = replace(revisions, secrets=[*listed, *more]), [*by_hand, *more]
        yield from _announce(current, deployer, never_run="install")
    yield from revisions.unknown_workloads(installed, current)
    yield from operations.change("upgrade", current)
    yield from operations.test(_hooks_only_in(current, installed))
    # Either revision may be the one that is rolled back to, or deleted.
    earlier_hooks = _hooks_only_in(installed, current)
    yield from operations.change("rollback", current, earlier_hooks)

    if options.rotate:
        rotated = revisions.rotated()
        created = [SecretName(each.namespace, revisions.new_names[each.name]) for each in by_hand]
        yield from _create_secrets(created)
        current = rotated.upgrade(current)
        yield from _exchange_secrets(created, _left_to_users(rotated.secrets, current.everything))
        yield from _announce(current, deployer, never_run="install")
        yield from operations.rotate(current, by_hand, frozenset(revisions.new_names))
        earlier_hooks = [renamed_in(each, revisions.new_names) for each in earlier_hooks]
    yield from operations.delete(current, earlier_hooks)
    if options.rotate:
        yield from operations.install_again(current)


def _first_secrets(contents: Contents, secrets: ReleaseSecrets) -> list[SecretName]:
    return _left_to_users(secrets.by_hand, [*contents.resources, *contents.dependencies])


def _left_to_users(names: Iterable[SecretName], resources: Iterable[Resource]) -> list[SecretName]:
    """A secret that the input defines under the same name is left to the input."""
    defined = {SecretName(each.namespace, each.name) for each in resources if each.is_a("Secret")}
    return [name for name in names if name not in defined]


def _create_secrets(names: Sequence[SecretName]) -> Plan:
    if names:
        yield from (CreateNamespace(each.namespace) for each in names)
        yield CreateSecrets(names)


def _create_accounts(accounts: Sequence[Ref]) -> Plan:
    """An empty ServiceAccount stands for each that is made by hand."""
    for each in accounts:
        body = stub("v1", each.kind, each.name, each.namespace)
        yield Apply([Resource(body, Origin("made by hand", is_dependency=True), each.namespace)])
        yield AssumedAccount(each)


def _exchange_secrets(created: Sequence[SecretName], wanted: Sequence[SecretName]) -> Plan:
    """Secrets are made before a rendering, which may look them up, or define them itself."""
    yield from _create_secrets([each for each in wanted if each not in created])
    if surplus := [each for each in created if each not in wanted]:
        yield DeleteSecrets(surplus)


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
