"""A credential provider that belongs to one test."""

from dataclasses import replace

import yaml

from kindpull._analysis.kubelet_rules import records_accounts
from kindpull._host.errors import UsageError
from kindpull._host.folders import data_path
from kindpull._objects.credentials import Credentials
from kindpull._objects.node_credentials import NodeCredentials
from kindpull._pulls.workspace import Workspace


class CredentialProvider:
    """What every node's kubelet asks for a login, until the test ends."""

    def __init__(self, space: Workspace, provider: NodeCredentials) -> None:
        self.credentials: Credentials = provider.credentials
        self._cluster, self._provider = space.cluster, provider
        if provider.accounts is not None:
            _allow_tokens(space)
        space.redactor.add(provider.credentials.password)
        self._cluster.provide(provider)

    def fail(self) -> None:
        """From now on it exits with an error. The kubelet is not restarted."""
        self._require_in_place()
        self._provider = replace(self._provider, failing=True)
        self._cluster.provide(self._provider)

    def remove(self) -> None:
        """Restart the kubelet without it."""
        self._require_in_place()
        self._cluster.provide(None)

    def _require_in_place(self) -> None:
        if self._cluster.provider != self._provider:
            raise UsageError("This credential provider has been removed or replaced.")


def _allow_tokens(space: Workspace) -> None:
    if not records_accounts(space.cluster.minor_version):
        raise UsageError(
            "A provider that takes a ServiceAccount's token needs a kubelet of 1.34 or later."
        )
    for item in yaml.safe_load_all(data_path("manifests/kind/provider-access.yaml").read_text()):
        space.apply(item, "Strict")
