"""What an audit reads of a cluster, and where it turns when it may not."""

import functools
from dataclasses import replace
from urllib.parse import quote

from kindpull._audit.live.kubeconfig import connect
from kindpull._audit.live.reader import ApiReader, NotServed
from kindpull._audit.population import Population
from kindpull._audit.records import record_of
from kindpull._config.options import AuditOptions
from kindpull._host.progress import counting, say
from kindpull._objects.pods import WORKLOAD_API_VERSIONS
from kindpull._objects.trees import text
from kindpull._report.cleaning import clean_text
from kindpull._report.model import ClusterFacts, Report

_KINDS = {"Pod": "v1"} | WORKLOAD_API_VERSIONS | {"ServiceAccount": "v1", "Event": "v1"}
"""Pods come first, so that the owner of each exists by the time that it is listed."""


def read_cluster(options: AuditOptions, timeout: float, report: Report) -> Population:
    connection = connect(options.kubeconfig, options.context)
    say(clean_text(f"Reading {connection.context} at {connection.server}", report.redactor))
    report.cluster = ClusterFacts(connection.context, policy=options.policy)
    reader = ApiReader(connection, timeout)
    version = text(reader.get("/version"), "gitVersion")
    report.cluster = replace(report.cluster, api_server_version=version)
    listing = _Listing(
        reader, connection.namespace, Population(is_narrowed=bool(options.namespaces))
    )
    for kind in _KINDS:
        listing.read(kind, options.namespaces)
    if options.read_secrets:
        listing.read_secrets()
    return listing.population


class _Listing:
    def __init__(self, reader: ApiReader, own_namespace: str, population: Population) -> None:
        self.population = population
        self._reader, self._own_namespace = reader, own_namespace

    def read(self, kind: str, namespaces: tuple[str, ...]) -> None:
        version, plural = _KINDS[kind], f"{kind.lower()}s"
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"
        selector, due = "type=Warning" * (kind == "Event"), list(namespaces or [""])
        with counting(f"Reading {kind}s") as advance:
            for namespace in due:  # it may grow
                path = f"{root}{namespace and '/namespaces/' + quote(namespace, '')}/{plural}"
                try:
                    for items, remaining in self._reader.pages(path, selector):
                        for item in items:
                            typed = item | {"apiVersion": version, "kind": kind}
                            self.population.add(record_of(typed))
                        advance(len(items), remaining)
                except NotServed as error:
                    if error.status != 403:
                        raise
                    if namespace:
                        self._note_unread(namespace, plural)
                    else:
                        due += self._namespaces

    def read_secrets(self) -> None:
        """By name, so that no other secret leaves the cluster."""
        named = sorted(self.population.named_secrets(), key=lambda s: (s.namespace, s.name))
        with counting("Reading pull secrets") as advance:
            for done, each in enumerate(named, 1):
                path = (
                    f"/api/v1/namespaces/{quote(each.namespace, '')}/secrets/{quote(each.name, '')}"
                )
                try:
                    self.population.add(record_of(self._reader.get(path)))
                except NotServed as error:
                    if error.status == 403:
                        self._note_unread(each.namespace, "secrets")
                    elif error.status in (400, 404):  # a pod may list a name that none can have
                        self.population.absent_secrets.add(each)
                    else:
                        raise
                advance(1, len(named) - done)

    @functools.cached_property
    def _namespaces(self) -> list[str]:
        try:
            pages = self._reader.pages("/api/v1/namespaces")
            return [text(each, "metadata", "name") for items, _ in pages for each in items]
        except NotServed as error:
            if error.status != 403:
                raise
        self._note_unread("", "namespaces")
        return [self._own_namespace]

    def _note_unread(self, namespace: str, plural: str) -> None:
        unread = self.population.unread.setdefault(namespace, [])
        unread += [plural] * (plural not in unread)
