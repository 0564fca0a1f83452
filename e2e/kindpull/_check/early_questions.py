"""With `--online`, asks the registries about all the releases at once, before any is judged."""

import functools
from collections.abc import Iterable, Iterator

from kindpull._analysis.admission import admit
from kindpull._analysis.diagnosis import AdmittedPod, Standing, diagnose
from kindpull._analysis.online import privacy_in_a_check
from kindpull._analysis.registry_verdict import Pulling, ask_ahead
from kindpull._analysis.written_logins import WrittenLogins
from kindpull._objects.images import parsed
from kindpull._objects.pull_secrets import ParsedSecret, parse_secret
from kindpull._objects.resources import Ref
from kindpull._sources.graph import Graph
from kindpull._sources.release import Release


def ask_early(graphs: Iterable[Graph]) -> None:
    """What only a later rendering, a policy or an operator brings is asked when it is met."""
    releases = [(each, r) for each in graphs for r in each.followed() if r.options.online]
    for _, first in releases[:1]:
        pullings = (each for pair in releases for each in _pullings(*pair))
        ask_ahead(privacy_in_a_check(first.options), pullings)


def _pullings(graph: Graph, release: Release) -> Iterator[Pulling]:
    contents, privacy = graph.contents_of(release), privacy_in_a_check(release.options)
    objects = {each.ref: each for each in (*contents.dependencies, *contents.resources)}
    written = WrittenLogins(contents, rotates=release.options.rotate)

    @functools.cache
    def secret(namespace: str, name: str) -> ParsedSecret | None:
        found = objects.get(Ref("Secret", namespace, name))
        return parse_secret(found.body) if found else None

    for template in contents.inventory.templates:
        account = objects.get(Ref("ServiceAccount", template.namespace, template.identity.account))
        pod = admit(template.identity, account.body if account else {})
        if not (isinstance(pod, AdmittedPod) and release.deployer.applies(template.owner)):
            continue
        named = functools.partial(secret, template.namespace)
        for each in template.containers:
            if parsed(each.image) and not privacy.is_unpublished(each.image):
                found = diagnose(pod, each.image, each.pull_policy, named, lambda _: True)
                sends_none = each.pull_policy == "Never" or found.having(Standing.UNPARSABLE)
                yield Pulling(each.image) if sends_none else written.pulling(found)
