"""Lists a cluster's objects, one namespace at a time if RBAC forbids a cluster-wide list."""

import functools
import re
from dataclasses import replace
from urllib.parse import quote

from kindpull._audit.live.kubeconfig import connect
from kindpull._audit.live.proxy import running_proxy
from kindpull._audit.live.reader import ApiReader, ApiStatusError
from kindpull._audit.records import to_record
from kindpull._audit.snapshot import ClusterSnapshot
from kindpull._config.options import AuditOptions
from kindpull._host.progress import counting, say
from kindpull._objects.pods import WORKLOAD_API_VERSIONS
from kindpull._objects.pull_secrets import SecretName
from kindpull._objects.trees import text
from kindpull._report.cleaning import clean_text
from kindpull._report.model import ClusterFacts, Report

_KINDS = {"Pod": "v1"} | WORKLOAD_API_VERSIONS | {"ServiceAccount": "v1", "Event": "v1"}
"""Pods come first, so that the owner of each exists by the time that it is listed."""
_SECRET_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")


def read_cluster(options: AuditOptions, timeout: float, report: Report) -> ClusterSnapshot:
    connection = connect(options)
    say(clean_text(f"Reading {connection.context} at {connection.server}", report.redactor))
    report.cluster = ClusterFacts(connection.context, policy=options.policy)
    with running_proxy(connection) as proxy:
        reader = ApiReader(connection, proxy.socket, timeout)
        version = text(reader.get("/version"), "gitVersion")
        report.cluster = replace(report.cluster, api_server_version=version)
        snapshot = ClusterSnapshot(is_partial=bool(options.namespaces))
        lister = _Lister(reader, connection.namespace, snapshot)
        for kind in _KINDS:
            lister.read(kind, options.namespaces)
        if options.read_secrets:
            lister.read_secrets()
    return snapshot


class _Lister:
    def __init__(self, reader: ApiReader, own_namespace: str, snapshot: ClusterSnapshot) -> None:
        self._snapshot = snapshot
        self._reader, self._own_namespace = reader, own_namespace

    def read(self, kind: str, namespaces: tuple[str, ...]) -> None:
        version, plural = _KINDS[kind], f"{kind.lower()}s"
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"
        selector, pending = "type=Warning" * (kind == "Event"), list(namespaces or [""])
        with counting(f"Reading {kind}s") as advance:
            for namespace in pending:  # it may grow
                path = f"{root}{namespace and '/namespaces/' + quote(namespace, '')}/{plural}"
                try:
                    for items, remaining in self._reader.pages(path, selector):
                        for item in items:
                            typed = item | {"apiVersion": version, "kind": kind}
                            self._snapshot.add(to_record(typed))
                        advance(len(items), remaining)
                except ApiStatusError as error:
                    if error.status != 403:
                        raise
                    if namespace:
                        self._note_forbidden(namespace, plural)
                    else:
                        pending += self._namespaces

    def read_secrets(self) -> None:
        """Get each pull secret by name, so that no other Secret leaves the cluster."""
        named = sorted(self._snapshot.listed_secrets(), key=lambda s: (s.namespace, s.name))
        with counting("Reading pull secrets") as advance:
            for done, each in enumerate(named, 1):
                self._read_secret(each)
                advance(1, len(named) - done)

    def _read_secret(self, secret: SecretName) -> None:
        if not _SECRET_NAME.fullmatch(secret.name):  # a pod may list any text, such as `..`
            self._snapshot.absent_secrets.add(secret)
            return
        path = f"/api/v1/namespaces/{quote(secret.namespace, '')}/secrets/{secret.name}"
        try:
            self._snapshot.add(to_record(self._reader.get(path)))
        except ApiStatusError as error:
            if error.status == 403:
                self._note_forbidden(secret.namespace, "secrets")
            elif error.status == 404:
                self._snapshot.absent_secrets.add(secret)
            else:
                raise

    @functools.cached_property
    def _namespaces(self) -> list[str]:
        try:
            pages = self._reader.pages("/api/v1/namespaces")
            return [text(each, "metadata", "name") for items, _ in pages for each in items]
        except ApiStatusError as error:
            if error.status != 403:
                raise
        self._note_forbidden("", "namespaces")
        return [self._own_namespace]

    def _note_forbidden(self, namespace: str, plural: str) -> None:
        forbidden = self._snapshot.forbidden.setdefault(namespace, [])
        forbidden += [plural] * (plural not in forbidden)
