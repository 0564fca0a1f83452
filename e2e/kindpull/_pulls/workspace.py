"""A namespace, with the registry users and images that go with it, removed together."""

import contextlib
import itertools
import secrets
from collections.abc import Iterable
from typing import Self

from kindpull._cluster import kept_sandboxes
from kindpull._cluster.cluster import Cluster
from kindpull._cluster.leftovers import TEMPORARY, TEMPORARY_FOLDER
from kindpull._host.errors import InfrastructureError
from kindpull._host.redaction import Redactor
from kindpull._kube import templates
from kindpull._kube.api import Object, Refused, Reply, Validation
from kindpull._kube.applying import create_or_update, discard
from kindpull._objects.credentials import Credentials
from kindpull._objects.pull_secrets import DOCKER_CONFIG_JSON, secret_data
from kindpull._objects.resources import stub
from kindpull._pulls.evidence import evidence_collector
from kindpull._pulls.observe import Observer
from kindpull._registry.expiring import ExpiringLogin
from kindpull._registry.routes import PRIVATE_HOST, PUBLIC_HOST


class Workspace:
    def __init__(self, cluster: Cluster, purpose: str, *, lasting: bool = False) -> None:
        """A `lasting` one is left in place, for someone to look at."""
        self.cluster = cluster
        self.lasting = lasting
        self.namespace = f"{purpose}-{secrets.token_hex(4)}"
        self.observer = Observer(
            cluster.watch, cluster.registry, cluster.nodes, cluster.settings.timeout
        )
        self.evidence = evidence_collector(cluster)
        self.undo = contextlib.ExitStack()
        self.after_undo = self.undo.enter_context(contextlib.ExitStack())
        """For what an operator could change again while it has its rights."""
        self.footprint = kept_sandboxes.Footprint(self.namespace)
        """What keep() leaves for the cluster's next holder to undo."""
        self.redactor = Redactor()
        """It knows the passwords that a test has chosen itself."""
        self.is_kept = False
        self._applied: dict[tuple[object, ...], Object] = {}
        self._numbers = itertools.count(1)

    def __enter__(self) -> Self:
        self.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def open(self) -> None:
        self.cluster.expect_litter()
        self.create(stub("v1", "Namespace", self.namespace))
        try:  # sooner than the controller manager would
            self.create(stub("v1", "ServiceAccount", "default"))
        except Refused as error:
            if error.status != 409:
                raise

    def close(self) -> None:
        if self.is_kept:  # only now, since the test's other fixtures may have used the cluster
            kept_sandboxes.note(self.cluster.home.folder, self.footprint)
        elif not self.lasting:
            # Whatever this misses is swept or removed later, and its failure would hide the cause.
            with contextlib.suppress(InfrastructureError):
                self.undo.close()

    def keep(self) -> None:
        """Leave it as it is now, and the cluster too, for someone to look at."""
        labels = {TEMPORARY: None, kept_sandboxes.KEPT: "true"}
        self.cluster.api.patch(
            stub("v1", "Namespace", self.namespace), {"metadata": {"labels": labels}}
        )
        self.cluster.keep()
        self.is_kept = True

    def image_name(self, *, public: bool = False, folder: str = "images") -> str:
        host = PUBLIC_HOST if public else PRIVATE_HOST
        lifetime = "kept" if self.lasting else TEMPORARY_FOLDER
        return f"{host}/{folder}/{lifetime}/{self.namespace}-{next(self._numbers)}:1"

    def user(self, credentials: Credentials | None = None) -> Credentials:
        added = self.cluster.registry.add_user(credentials)
        self.undo.callback(self.cluster.registry.revoke, added)
        self.footprint.usernames.append(added.username)
        return added

    def expiring_user(self, lifetime: float) -> ExpiringLogin:
        login = ExpiringLogin(self.cluster.registry, lifetime)
        self.undo.callback(login.close)
        self.footprint.usernames.append(login.credentials.username)
        self.redactor.add(login.credentials.password)
        return login

    def secret(
        self,
        name: str,
        credentials: Credentials,
        hosts: Iterable[str] = (PRIVATE_HOST,),
        secret_type: str = DOCKER_CONFIG_JSON,
    ) -> Object:
        self.redactor.add(credentials.password)
        data = secret_data(credentials, hosts, secret_type)
        return self.create(stub("v1", "Secret", name, type=secret_type, data=data)).body

    def probe(self, name: str, containers: Iterable[Object], secret_names: Iterable[str]) -> Object:
        """A pod that goes straight to the control plane's kubelet and needs no network set-up."""
        node = self.cluster.control_plane.name
        pod = templates.pod(name, containers, secret_names, nodeName=node, hostNetwork=True)
        return self.create(pod).body

    def create(self, item: Object, *, validation: Validation = "Strict") -> Reply:
        reply = self.cluster.api.create(self.placed(item), validation=validation)
        self.own(reply.body)
        return reply

    def apply(self, item: Object, validation: Validation) -> Reply:
        """As `kubectl apply`: an update also removes the fields that only the last one had."""
        placed = self.placed(item)
        key = item["kind"], *(placed["metadata"].get(field, "") for field in ("name", "namespace"))
        changes = templates.merge_patch(self._applied.get(key, {}), item)
        reply = create_or_update(
            self.cluster.api,
            placed,
            lambda new: self.create(new, validation=validation),
            lambda _: self.cluster.api.patch(placed, changes, validation=validation),
            self.cluster.settings.timeout,
        )
        self._applied[key] = item
        return reply

    def placed(self, item: Object) -> Object:
        """The object in this namespace unless it names another, or labelled if cluster-wide."""
        metadata = dict(item["metadata"])
        if self.cluster.api.endpoint(item["apiVersion"], item["kind"]).namespaced:
            metadata["namespace"] = metadata.get("namespace") or self.namespace
        elif not self.lasting:
            metadata["labels"] = (metadata.get("labels") or {}) | {TEMPORARY: "true"}
        return item | {"metadata": metadata}

    def own(self, item: Object) -> None:
        """CRDs stay for the final sweep, because other tests may be using the same ones."""
        outside = item["metadata"].get("namespace") != self.namespace
        if outside and item["kind"] != "CustomResourceDefinition":
            self.undo.callback(discard, self.cluster.api, item)
            kind, metadata = item["kind"], item["metadata"]
            if (kind, metadata["name"]) != ("Namespace", self.namespace):
                where = metadata["name"], metadata.get("namespace", "")
                self.footprint.objects.append(stub(item["apiVersion"], kind, *where))
