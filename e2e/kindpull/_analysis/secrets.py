"""Which pull secrets users create by hand, and whether kindpull may put one into the values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kindpull._charts import templates
from kindpull._charts.candidates import names_a_pull_secret
from kindpull._config.options import DEFAULT_SECRET
from kindpull._objects.inventory import Inventory
from kindpull._objects.managed_secrets import makers_of
from kindpull._objects.pull_secrets import DATA_KEYS, SecretName, secret_content
from kindpull._objects.renaming import mentions
from kindpull._objects.resources import Resource, is_dns_subdomain
from kindpull._objects.trees import Tree, strings, text
from kindpull._sources.graph import Graph
from kindpull._sources.release import Release


@dataclass(frozen=True)
class SecretChoice:
    by_hand: Sequence[SecretName] = ()
    name: str = DEFAULT_SECRET
    """The one that belongs in a chart's keys."""
    may_set_keys: bool = False
    from_values: Sequence[str] = ()
    """Those of `by_hand` that only the values name."""
    of_needed_releases: Sequence[SecretName] = ()
    on_the_cluster: Sequence[SecretName] = ()


def choose_secrets(graph: Graph, release: Release) -> SecretChoice:
    needed = [(each.options, _choose(graph, each)) for each in graph.needed_by(release)]
    of_needed = [
        each
        for own, c in needed
        for each in c.by_hand
        if each in own.secrets or each.name in c.from_values
    ]
    known = (*graph.secrets_on(release.cluster), *release.contents.dependencies)
    present = [SecretName(each.namespace, each.name) for each in known if each.is_a("Secret")]
    return replace(_choose(graph, release), of_needed_releases=of_needed, on_the_cluster=present)


def _choose(graph: Graph, release: Release) -> SecretChoice:
    options, contents, values = release.options, release.contents, release.contents.values.tree
    resources = [*contents.resources, *(r for r in contents.dependencies if r.is_a("Secret"))]
    is_whole = all(
        each.chart.path in contents.drafts and not templates.uses_lookup(each.chart)
        for each in contents.charts
    )
    given = [each.name for each in options.secrets]
    named = list(dict.fromkeys(_named_in(values, resources)))
    # One that nothing uses is misplaced, or no name at all. It is never quoted.
    used = [name for name in named if not is_whole or _is_used(name, resources)]
    defined = {each.name for each in resources if each.is_a("Secret")}
    as_is = options.as_is or (bool(release.parent) and graph.has_a_pull_secret)
    unsettled = [] if as_is else [n for n in used if n not in (*given, *defined)]
    assumed = [n for n in unsettled if not _is_botched(SecretName(options.namespace, n), resources)]
    by_hand = [*options.secrets, *(SecretName(options.namespace, name) for name in assumed)]
    usual = SecretName(options.namespace, DEFAULT_SECRET)
    if not (given or as_is) and (
        options.secret_keys or not (used or _is_botched(usual, resources))
    ):
        by_hand.insert(0, usual)
    first = by_hand[0].name if options.secret_keys else next(iter(used + given), DEFAULT_SECRET)
    is_settled = options.as_is or release.parent or named
    may_set = not (is_settled or mentions(values, [each.name for each in by_hand]))
    return SecretChoice(by_hand, first, may_set, assumed)


def _is_botched(wanted: SecretName, resources: Sequence[Resource]) -> bool:
    """Pods list it, and the input sets out to make it and misses. Assuming it would hide that."""
    secrets = [each for each in resources if each.is_a("Secret")]
    if any(SecretName(each.namespace, each.name) == wanted for each in secrets):
        return False
    near = [r.name for r in secrets if wanted.name in r.name and text(r.body, "type") in DATA_KEYS]
    makers = makers_of(wanted.name, resources)
    if not (near or makers):
        return False
    listed = Inventory(resources).listed_secrets
    is_missed = any(name == wanted.name or name not in listed for name in near)
    return wanted.name in listed and bool(makers or is_missed)


def _named_in(values: Tree, resources: Sequence[Resource]) -> Iterator[str]:
    """What ends up within a Secret is a login, whatever its key is called."""
    listed = Inventory(resources).listed_secrets
    content = [
        each for r in resources if r.is_a("Secret") for each in secret_content(r.body).values()
    ]
    for path, value in strings(values):
        for name in filter(is_dns_subdomain, map(str.strip, value.split(","))):
            if name in listed or (
                names_a_pull_secret(path) and not any(name in c for c in content)
            ):
                yield name


def _is_used(name: str, resources: Sequence[Resource]) -> bool:
    others = (r for r in resources if not r.is_a("Secret", "CustomResourceDefinition"))
    return any(name in value for each in others for _, value in strings(each.body))
