"""Gathers what the graph says about one release's pull secrets, for `secrets.py` to decide on."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from kindpull._analysis.secrets import Existence, KnownSecrets, nearly_match
from kindpull._charts.candidates import names_a_pull_secret
from kindpull._config.options import DEFAULT_SECRET
from kindpull._objects.inventory import Inventory
from kindpull._objects.managed_secrets import makers_of
from kindpull._objects.pods import is_workload, pod_spec, secret_names
from kindpull._objects.pull_secrets import SecretName, secret_content
from kindpull._objects.resources import Ref, Resource, is_built_in, is_dns_label, is_dns_subdomain
from kindpull._objects.trees import strings
from kindpull._sources.graph import Graph
from kindpull._sources.pull_secret_files import is_pull_secret
from kindpull._sources.reading import source_of
from kindpull._sources.release import Release

_NAME = r"[\"']?([a-z0-9][a-z0-9.-]*)"
_KUBECTL_CREATES = re.compile(rf"create\s+secret\s+docker-registry\s+{_NAME}")
_KUBECTL_NAMESPACE = re.compile(rf"\s(?:-n|--namespace)[\s=]+{_NAME}")


@dataclass(frozen=True)
class ReleaseSecrets:
    graph: Graph
    release: Release
    known: KnownSecrets
    by_hand: Sequence[SecretName]
    """The secrets that are there before anything is rendered."""
    key_name: str
    """The name that goes into a chart's keys, if those are set."""
    of_needed_releases: Sequence[SecretName] = ()
    old: "ReleaseSecrets | None" = None
    """Those of the version that it is upgraded from."""

    @property
    def of_the_old_version(self) -> list[Resource]:
        """The Secrets that the old version defines. No person has made these."""
        return _secrets_in(self.old.release.contents.resources if self.old else ())

    def also_by_hand(self, resources: Sequence[Resource]) -> list[SecretName]:
        """Return the secrets made by hand that one revision lists. A draft may not show them."""
        is_complete = self.known.is_complete or any(map(is_pull_secret, resources))
        known = replace(self.known, is_complete=is_complete)
        return [each for each in _listed(resources) if known.existence(each) is Existence.BY_HAND]

    def accounts_by_hand(self, resources: Sequence[Resource]) -> list[Ref]:
        """Return the ServiceAccounts that pods run as, and that the input never makes.

        An account of nearly that name, or of that name in another namespace, shows a mistake.
        """
        options, contents = self.release.options, self.release.contents
        templates = (t for t in Inventory(resources).templates if not (t.path and options.images))
        wanted = dict.fromkeys(Ref("ServiceAccount", *each.runs_as) for each in templates)
        known = (*resources, *contents.resources, *contents.dependencies)
        made = {"default", *(each.name for each in known if each.is_a("ServiceAccount"))}
        return [
            each
            for each in ({} if options.as_is else wanted)
            if is_dns_label(each.namespace) and is_dns_subdomain(each.name)
            if not any(name == each.name or nearly_match(name, each.name) for name in made)
            if not self.graph.has_account(each, self.release.cluster)
        ]

    def rivals_of(self, secret: SecretName) -> list[str]:
        """Return the names made by hand in that namespace of the cluster that nearly match it."""
        listed = self.graph.listed_in(secret.namespace, self.release.cluster)
        own = {each.name for each in self.by_hand if each.namespace == secret.namespace}
        near = (each for each in sorted(listed | own) if nearly_match(each, secret.name))
        return [e for e in near if self.is_assumed(SecretName(secret.namespace, e))]

    def is_assumed(self, secret: SecretName) -> bool:
        return self.known.existence(secret) is Existence.BY_HAND

    def is_new_by_hand(self, secret: SecretName) -> bool:
        """Tell whether someone would have to make it for the upgrade."""
        return bool(self.old) and secret not in self.known.attested

    def own_name(self, namespace: str) -> str:
        """Return the user's own name for a pull secret, best in this namespace, or nothing."""
        defined = (
            SecretName(r.namespace, r.name)
            for r in self.graph.pull_secrets_on(self.release.cluster)
        )
        listed = _listed(self.release.contents.resources)
        usable = [each for each in listed if self.known.existence(each) is not Existence.MISSING]
        own = [
            each
            for each in self.by_hand
            if each.name != self.key_name or not self.release.sets_keys
        ]
        names = [*self.release.options.secrets, *usable, *own, *defined]
        return min(names, key=lambda e: e.namespace != namespace, default=SecretName("", "")).name


def secrets_of(graph: Graph, release: Release) -> ReleaseSecrets:
    """`release` must have the objects of other releases that it can use among its dependencies."""
    options, contents = release.options, release.contents
    objects = [*contents.resources, *contents.dependencies]
    of_needed = [s for each in graph.needed_by(release) for s in _of_needed(each)]
    namespace = _home(release)
    named = [*_listed(objects), *(SecretName(namespace, each) for each in _named(release))]
    has_failed_maker = any(makers_of(each.name, objects) for each in named)
    old = _of_old_version(graph, release)
    defined = _secrets_in([*objects, *(old.release.contents.resources if old else ())])
    known = KnownSecrets(
        defined={SecretName(each.namespace, each.name) for each in defined},
        is_complete=options.as_is or has_failed_maker or graph.defines_a_pull_secret,
        declared=[*options.secrets, *of_needed],
        attested={
            *(() if options.as_is else _scripted(contents.resources)),
            *(old.by_hand if old else ()),
        },
        namespace=namespace if release.has_a_namespace else None,
    )
    by_hand = [*options.secrets, *(e for e in named if known.existence(e) is Existence.BY_HAND)]
    drafts = (own for chart, own in contents.drafts.items() if release.sets_keys_of(chart))
    of_charts = _listed([each for draft in drafts for each in draft])
    key_name = next((each.name for each in (*options.secrets, *of_charts)), DEFAULT_SECRET)
    if release.sets_keys and not (options.secrets or of_charts):
        by_hand.insert(0, SecretName(options.namespace, key_name))
        known = replace(known, declared=[*known.declared, by_hand[0]])
    by_hand = list(dict.fromkeys(by_hand))
    return ReleaseSecrets(graph, release, known, by_hand, key_name, of_needed, old)


def _of_old_version(graph: Graph, release: Release) -> ReleaseSecrets | None:
    if not (graph.old and (old := graph.old_form_of(release))):
        return None
    return secrets_of(graph.old, replace(old, contents=graph.old.contents_of(old)))


def _secrets_in(resources: Iterable[Resource]) -> list[Resource]:
    return [each for each in resources if each.is_a("Secret")]


def _of_needed(release: Release) -> Sequence[SecretName]:
    """A needed release is installed with its own values, and no key is set."""
    alone = release.with_options(needed=(), find_keys=False, secret_keys=())
    return secrets_of(Graph(alone, [alone]), alone).by_hand


def _home(release: Release) -> str:
    """Return the release's namespace. Manifests whose pods are all in one have that one."""
    used = {each.namespace for each in release.contents.inventory.templates}
    return (
        used.pop() if len(used) == 1 and not release.contents.charts else release.options.namespace
    )


def _listed(resources: Sequence[Resource]) -> list[SecretName]:
    lists = [(each.namespace, each.identity.secrets) for each in Inventory(resources).templates]
    lists += ((r.namespace, secret_names(r.body)) for r in resources if r.is_a("ServiceAccount"))
    names = (SecretName(namespace, name) for namespace, own in lists for name in own)
    return [each for each in dict.fromkeys(names) if is_dns_subdomain(each.name)]


def _named(release: Release) -> Iterator[str]:
    """Yield the names that values and custom resources give, for an operator or a `lookup`.

    A value that lands nowhere is misplaced, and one that lands within a Secret is a login.
    """
    contents, resources = release.contents, release.contents.resources
    used = [
        value
        for each in resources
        if not each.is_a("Secret", "CustomResourceDefinition")
        for _, value in strings(each.body)
    ]
    logins = [v for r in resources if r.is_a("Secret") for v in secret_content(r.body).values()]
    custom = (
        each.body for each in resources if not is_built_in(each.group) and not source_of(each)
    )
    for tree in (contents.values.tree, *(c.chart.defaults for c in contents.charts), *custom):
        given = (value for path, value in strings(tree) if names_a_pull_secret(path))
        for name in filter(is_dns_subdomain, (e.strip() for v in given for e in v.split(","))):
            may_be_used = tree is contents.values.tree and not contents.is_final
            is_used = may_be_used or any(name in each for each in used)
            if is_used and not any(name in each for each in logins):
                yield name


def _scripted(resources: Iterable[Resource]) -> Iterator[SecretName]:
    """A pod that lists the secret which it is to create can never start."""
    for each in (each for each in resources if is_workload(each) or each.is_a("ConfigMap")):
        own = secret_names(pod_spec(each)) if is_workload(each) else ()
        script = " ".join(value for _, value in strings(each.body))
        for command in re.split(r"[;|&\n]", script.replace("\\\n", " ")):
            for name in set(_KUBECTL_CREATES.findall(command)).difference(own):
                yield SecretName([each.namespace, *_KUBECTL_NAMESPACE.findall(command)][-1], name)
