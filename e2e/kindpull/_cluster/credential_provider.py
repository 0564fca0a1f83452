"""A real kubelet credential provider: its files on a node, and the cluster's note of it."""

import dataclasses
import json
import re
from pathlib import Path

from kindpull._cluster.node import Node
from kindpull._docker.engine import write_files
from kindpull._host.folders import data_path, write_atomically
from kindpull._objects.credentials import Credentials
from kindpull._objects.node_credentials import NodeCredentials
from kindpull._objects.pods import user_and_groups

_FOLDER = "/kindpull/provider"
_KUBEADM_FLAGS = "/var/lib/kubelet/kubeadm-flags.env"
_FLAGS = (
    f" --image-credential-provider-config={_FOLDER}/config.json"
    f" --image-credential-provider-bin-dir={_FOLDER}/bin"
)
"""The kubelet's config file has no fields for these."""
_API = "credentialprovider.kubelet.k8s.io/v1"
_AUDIENCE = "registry.kindpull.test"  # provider-access.yaml names it too
_NOTE = "credential-provider.json"


def configure(node: Node, provider: NodeCredentials | None) -> None:
    """For the kubelet's next start. With None it is removed."""
    flags = node.run("cat", _KUBEADM_FLAGS).replace(_FLAGS, "")
    if provider:
        flags = re.sub(r'"$', f'{_FLAGS}"', flags, count=1, flags=re.MULTILINE)
        files = {
            "bin/kindpull": data_path("manifests/kind/credential-provider.sh").read_text(),
            "config.json": json.dumps(_config(provider)),
        }
        _write(node, files)
        answer(node, provider)
    write_files(node.name, {_KUBEADM_FLAGS: flags.encode()})
    if not provider:
        node.run("rm", "-rf", _FOLDER)


def answer(node: Node, provider: NodeCredentials) -> None:
    """Nothing is cached, so a running kubelet gets the new answer at its next pull."""
    login = dataclasses.asdict(provider.credentials)
    response = {
        "apiVersion": _API,
        "kind": "CredentialProviderResponse",
        "cacheKeyType": "Image",
        "auth": {pattern.partition("/")[0]: login for pattern in provider.match_images},
    }
    users = (user_and_groups(*each.split("/"))[0] for each in provider.accounts or ())
    files = {
        "response.json": "" if provider.failing else json.dumps(response),
        "accounts": "".join(f"{user}\n" for user in users),
    }
    _write(node, files)


def noted(folder: Path) -> NodeCredentials | None:
    try:
        stored = json.loads((folder / _NOTE).read_text())
    except FileNotFoundError:
        return None
    accounts = None if stored["accounts"] is None else tuple(stored["accounts"])
    login = Credentials(**stored["credentials"])
    return NodeCredentials(tuple(stored["match_images"]), login, accounts, stored["failing"])


def note(folder: Path, provider: NodeCredentials | None) -> None:
    """It is written before a node is changed, and removed after, so a killed run's is found."""
    if provider:
        write_atomically(folder / _NOTE, json.dumps(dataclasses.asdict(provider)), mode=0o600)
    else:
        (folder / _NOTE).unlink(missing_ok=True)


def _config(provider: NodeCredentials) -> dict[str, object]:
    entry: dict[str, object] = {
        "name": "kindpull",
        "apiVersion": _API,
        "matchImages": provider.match_images,
        "defaultCacheDuration": "0s",
        "args": ["for-the-node" if provider.accounts is None else "by-account"],
    }
    if provider.accounts is not None:
        entry["tokenAttributes"] = {
            "serviceAccountTokenAudience": _AUDIENCE,
            "cacheType": "ServiceAccount",
            "requireServiceAccount": True,
        }
    kind = {"apiVersion": "kubelet.config.k8s.io/v1", "kind": "CredentialProviderConfig"}
    return {**kind, "providers": [entry]}


def _write(node: Node, files: dict[str, str]) -> None:
    write_files(node.name, {f"{_FOLDER}/{name}": text.encode() for name, text in files.items()})
