"""Asks kubectl which cluster it would use: a context of a kubeconfig, or else the pod's own."""

import json
import os
import re
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

from kindpull._config.options import AuditOptions
from kindpull._config.settings import Settings
from kindpull._config.tools import KUBECTL
from kindpull._host.commands import CommandError, run
from kindpull._host.errors import InfrastructureError, UsageError, refuse_unknown
from kindpull._host.progress import say
from kindpull._host.redaction import Redactor
from kindpull._host.text import read_text
from kindpull._objects.trees import Tree, mapping, mappings, text

_POD_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_URL_LOGIN = re.compile(r"(?<=//)[^\s\"]*@")
_CREDENTIALS = ("token", "password", "id-token", "refresh-token", "client-secret")
_TLS_KEYS = ("certificate-authority", "client-certificate", "insecure-skip-tls-verify")


@dataclass(frozen=True)
class Connection:
    kubectl: tuple[str, ...]
    """The program, and the flags that choose the cluster."""
    context: str
    server: str
    namespace: str
    credentials: Redactor = field(default_factory=Redactor)

    def redact(self, quoted: str) -> str:
        """Remove the kubeconfig's logins from what kubectl, a plugin or the server has said."""
        return self.credentials.redact(_URL_LOGIN.sub("", quoted))


def connect(options: AuditOptions) -> Connection:
    """Refuse whatever names no server, since kubectl would then try localhost:8080."""
    kubectl: tuple[str, ...] = (str(_find_kubectl(options.settings)),)
    if options.kubeconfig:
        read_text(Path(options.kubeconfig))  # for its plain errors
        kubectl += (f"--kubeconfig={options.kubeconfig}",)
    config = _merged_kubeconfig(kubectl)
    name = options.context or text(config, "current-context")
    if name and mappings(config, "contexts"):
        return _of_context(kubectl, config, name)
    if not (name or options.kubeconfig) and (own := _of_this_pod(kubectl)):
        return own
    raise UsageError(
        "No kubeconfig names a cluster to audit.",
        "Give one with --kubeconfig or --context, or a dump with --from.",
    )


def _find_kubectl(settings: Settings) -> Path:
    """Take the one that the user named, or else the pinned one, or else the one on the PATH."""
    try:
        return KUBECTL.path(settings)
    except (InfrastructureError, OSError) as error:
        if not (found := shutil.which("kubectl")):
            raise InfrastructureError(
                f"An audit of a cluster needs kubectl. {getattr(error, 'cause', error)}",
                "Put kubectl on the PATH, or name it in KINDPULL_KUBECTL.",
            ) from None
    say(f"Using {found}, since kubectl {KUBECTL.own_version} could not be installed.")
    return KUBECTL.path(replace(settings, kubectl=Path(found)))


def _merged_kubeconfig(kubectl: tuple[str, ...]) -> Tree:
    try:
        shown = run([*kubectl, "config", "view", "--raw", "--output=json"], timeout=60)
    except CommandError as error:  # the rest of its text may quote a credential
        harmless = r'config file "[^"]*"|line \d+|duplicate name "[^"]*"|permission denied'
        where = ", ".join(re.findall(harmless, error.output)) or f"it {error.problem}"
        raise UsageError(
            f"kubectl cannot read the kubeconfig: {where}.", "`kubectl config view` says more."
        ) from None
    return mapping(json.loads(shown))


def _of_context(kubectl: tuple[str, ...], config: Tree, name: str) -> Connection:
    def entries(kind: str) -> dict[str, Tree]:
        return {text(each, "name"): mapping(each, kind) for each in mappings(config, f"{kind}s")}

    refuse_unknown([name], entries("context"), "The kubeconfig", "context")
    context = entries("context")[name]
    cluster = entries("cluster").get(text(context, "cluster"), {})
    user = entries("user").get(text(context, "user"), {})
    if not (server := text(cluster, "server")):
        raise UsageError(f"The cluster of the context {name} has no server.")
    kubectl += (f"--context={name}",)
    if "://" not in server:  # every command of kubectl but `proxy` completes it like this
        has_tls = any(key.startswith(_TLS_KEYS) for key in (*cluster, *user))
        server = _URL_LOGIN.sub("", f"{'https' if has_tls else 'http'}://{server}")
        kubectl += (f"--server={server}",)
    logins = (user, mapping(user, "auth-provider", "config"))
    credentials = Redactor(text(each, key) for each in logins for key in _CREDENTIALS)
    namespace = text(context, "namespace") or "default"
    return Connection(kubectl, name, _URL_LOGIN.sub("", server), namespace, credentials)


def _of_this_pod(kubectl: tuple[str, ...]) -> Connection | None:
    """Apply client-go's own test for whether it runs in a pod that has a login."""
    host, port = (os.environ.get(f"KUBERNETES_SERVICE_{each}") for each in ("HOST", "PORT"))
    if not (host and port and os.path.isfile(_POD_ACCOUNT / "token")):  # noqa: PTH113
        return None
    file = _POD_ACCOUNT / "namespace"
    namespace = os.environ.get("POD_NAMESPACE") or (file.exists() and read_text(file).strip())
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    return Connection(kubectl, "in-cluster", server, namespace or "default")
