"""The steps that a person would take by hand: making pull secrets and ServiceAccounts."""

from collections.abc import Iterable, Sequence

from kindpull._analysis.outcomes import AssumedAccount
from kindpull._analysis.release_secrets import ReleaseSecrets
from kindpull._executors.steps import Apply, CreateNamespace, CreateSecrets, DeleteSecrets, Plan
from kindpull._objects.pull_secrets import SecretName
from kindpull._objects.resources import Origin, Ref, Resource, stub


def first_secrets(secrets: ReleaseSecrets) -> list[SecretName]:
    """Return those that are made before anything is rendered."""
    contents = secrets.release.contents
    defined = [*contents.resources, *contents.dependencies, *secrets.of_the_old_version]
    return left_to_users(secrets.by_hand, defined)


def left_to_users(names: Iterable[SecretName], resources: Iterable[Resource]) -> list[SecretName]:
    """A secret that the input defines under the same name is left to the input."""
    defined = {SecretName(each.namespace, each.name) for each in resources if each.is_a("Secret")}
    return [name for name in names if name not in defined]


def create_secrets(names: Sequence[SecretName]) -> Plan:
    if names:
        yield from (CreateNamespace(each.namespace) for each in names)
        yield CreateSecrets(names)


def exchange_secrets(created: Sequence[SecretName], wanted: Sequence[SecretName]) -> Plan:
    """Secrets are made before a rendering, which may look them up, or define them itself."""
    yield from create_secrets([each for each in wanted if each not in created])
    if surplus := [each for each in created if each not in wanted]:
        yield DeleteSecrets(surplus)


def create_accounts(accounts: Sequence[Ref]) -> Plan:
    """An empty ServiceAccount stands for each that is made by hand."""
    for each in accounts:
        body = stub("v1", each.kind, each.name, each.namespace)
        yield Apply([Resource(body, Origin("made by hand", is_dependency=True), each.namespace)])
        yield AssumedAccount(each)
