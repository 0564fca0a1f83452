"""What a pod's secrets are worth for one image right now, and so why it would be denied."""

import json
from dataclasses import dataclass
from enum import StrEnum

from kindpull._cluster.cluster import Cluster
from kindpull._kube.api import Object
from kindpull._pulls import keyring
from kindpull._pulls.model import Key
from kindpull._registry.reference import Reference


class Standing(StrEnum):
    MISSING = "does not exist in the pod's namespace"
    WRONG_TYPE = "has a type that the kubelet ignores"
    UNPARSABLE = "cannot be parsed, which spoils the pod's other secrets too"
    NO_ENTRY = "has no entry for the image's registry"
    REFUSED = "matches the registry, which refuses its credentials"
    ACCEPTED = "matches the registry, which accepts its credentials"


@dataclass(frozen=True)
class PodSecret:
    name: str
    standing: Standing
    keys: tuple[Key, ...] = ()


@dataclass(frozen=True)
class Diagnosis:
    image: str
    account: str
    account_secrets: tuple[str, ...]
    from_account: bool
    """Whether the pod got its list from its ServiceAccount."""
    secrets: tuple[PodSecret, ...]

    @property
    def would_pull(self) -> bool:
        standings = {secret.standing for secret in self.secrets}
        return Standing.ACCEPTED in standings and Standing.UNPARSABLE not in standings

    @property
    def cause(self) -> str:
        account = f'its ServiceAccount "{self.account}"'
        if not self.secrets and self.account_secrets:
            return f"The pod names no pull secret, and {account} got its own only afterwards."
        if not self.secrets:
            return f"The pod names no pull secret, and neither does {account}."
        said = [f'The secret "{secret.name}" {secret.standing}.' for secret in self.secrets]
        if self._hidden:
            said.append(f"The pod's own list hides {', '.join(self._hidden)} of {account}.")
        return " ".join(said)

    @property
    def fix(self) -> str:
        host = Reference.parse(self.image).host
        if self.would_pull:
            return "Wait out the back-off, or delete the pod so that a new one tries at once."
        if self._hidden and self.secrets:
            return (
                f"Add {', '.join(self._hidden)} to the pod's imagePullSecrets, or empty that list."
            )
        if self._hidden:
            return "Delete the pod: a ServiceAccount lends its secrets only when a pod is created."
        if not self.secrets:
            return (
                f"Name a secret for {host} in imagePullSecrets, on the pod or its ServiceAccount."
            )
        order = [Standing.UNPARSABLE, Standing.REFUSED, *Standing]
        worst = min(self.secrets, key=lambda secret: order.index(secret.standing))
        verb = "Create" if worst.standing is Standing.MISSING else "Recreate"
        return f'{verb} "{worst.name}" as a docker-registry secret with a valid login for {host}.'

    @property
    def _hidden(self) -> list[str]:
        listed = {secret.name for secret in self.secrets}
        return [name for name in self.account_secrets if name not in listed]


def secret_identity(secret: Object) -> str:
    """From a Secret's metadata, or from its entry in a pull record."""
    return f"{secret['namespace']}/{secret['name']}/{secret['uid']}"


def diagnose(cluster: Cluster, pod: Object, image: str) -> Diagnosis:
    namespace, name = pod["metadata"]["namespace"], pod["metadata"]["name"]
    account_name = pod["spec"].get("serviceAccountName", "default")
    account = cluster.api.get("v1", "ServiceAccount", account_name, namespace) or {}
    listed = _names(pod["spec"])
    # Admission adds an account's secrets after the API server has noted who wrote which field.
    written = (cluster.api.get("v1", "Pod", name, namespace) or pod)["metadata"].get(
        "managedFields"
    )
    from_account = bool(listed and written) and "f:imagePullSecrets" not in json.dumps(written)
    secrets = tuple(_examine(cluster, namespace, each, image) for each in listed)
    return Diagnosis(image, account_name, _names(account), from_account, secrets)


def _names(holder: Object) -> tuple[str, ...]:
    return tuple(each["name"] for each in holder.get("imagePullSecrets", []) if each.get("name"))


def _examine(cluster: Cluster, namespace: str, name: str, image: str) -> PodSecret:
    secret = cluster.api.get("v1", "Secret", name, namespace)
    if secret is None:
        return PodSecret(name, Standing.MISSING)
    if secret["type"] not in keyring.DATA_KEYS:
        return PodSecret(name, Standing.WRONG_TYPE)
    try:
        found = keyring.matching(keyring.entries(secret), image)
    except keyring.Unparsable:
        return PodSecret(name, Standing.UNPARSABLE)
    if not found:
        return PodSecret(name, Standing.NO_ENTRY)
    accepted = any(cluster.registry.accepts(entry.credentials) for entry in found)
    keys = tuple(Key(secret_identity(secret["metadata"]), entry.hash) for entry in found)
    return PodSecret(name, Standing.ACCEPTED if accepted else Standing.REFUSED, keys)
