"""The kubelet's settings: changing them on a live node, and reading back what is in force."""

from typing import Any

import yaml

from kindpull._cluster.node import Node
from kindpull._docker.engine import write_files
from kindpull._host.errors import InfrastructureError
from kindpull._host.policy import DEFAULT_POLICY, Policy
from kindpull._host.waiting import NotYet, WaitTimeout, wait_for
from kindpull._kube.api import Api, Object, Refused
from kindpull._registry.routes import OWN_HOSTS

GATE = "KubeletEnsureSecretPulledImages"
POLICY = "imagePullCredentialsVerificationPolicy"
ALLOWLIST = "preloadedImagesVerificationAllowlist"
ALLOWLISTED_FOLDER = "allowlisted"

_CONFIG = "/var/lib/kubelet/config.yaml"
_START_SECONDS = 60
# Each of these, at another value, can make a pod with good credentials fail.
_RELIED_ON = {"registryPullQPS": 0, "configMapAndSecretChangeDetectionStrategy": "Get"}
# Before 1.36 only entries that end in /* match a tagged image.
_ALLOWLISTED = [
    "registry.k8s.io/*",
    "docker.io/kindest/*",
    *(f"{host}/{ALLOWLISTED_FOLDER}/*" for host in OWN_HOSTS),
]


def policy_patch(policy: Policy) -> dict[str, Any]:
    """A merge patch. The kubelet will not start with a field that its policy does not use."""
    return {
        "featureGates": {GATE: policy is not Policy.OFF},
        POLICY: None if policy is Policy.OFF else policy.value,
        ALLOWLIST: _ALLOWLISTED if policy is Policy.NEVER_VERIFY_ALLOWLISTED_IMAGES else None,
    }


def running_settings(api: Api, node: Node) -> Object:
    """What the kubelet process itself reports, which may differ from its file."""

    def attempt() -> Object:
        try:
            reply = api.request("GET", f"/api/v1/nodes/{node.name}/proxy/configz")
        except Refused as error:
            raise NotYet(error.message) from None
        return dict(reply.body["kubeletconfig"])

    try:
        return wait_for(f"the kubelet on {node.name} to answer", attempt, timeout=_START_SECONDS)
    except WaitTimeout as error:
        remedy = "If it was stopped or changed by hand, `kindpull up --policy POLICY` restarts it."
        raise InfrastructureError(error.cause, remedy) from None


def policy_of(settings: Object, minor_version: int) -> Policy:
    if not settings.get("featureGates", {}).get(GATE, minor_version >= 35):
        return Policy.OFF
    return Policy(settings.get(POLICY) or DEFAULT_POLICY)


def difference(settings: Object, policy: Policy, minor_version: int) -> str | None:
    """How a running kubelet differs from one that kindpull gave this policy."""
    if (running := policy_of(settings, minor_version)) is not policy:
        return f"runs the policy {running}, not {policy}"
    for name, value in {**_RELIED_ON, ALLOWLIST: policy_patch(policy)[ALLOWLIST]}.items():
        if settings.get(name) != value:
            return f"has {name}: {settings.get(name)}, not {value}"
    return None


def restart(node: Node, policy: Policy) -> None:
    config = yaml.safe_load(node.run("cat", _CONFIG))
    patch = policy_patch(policy)
    patch["featureGates"] = config.get("featureGates", {}) | patch["featureGates"]
    merged = {
        key: value for key, value in (config | _RELIED_ON | patch).items() if value is not None
    }
    write_files(node.name, {_CONFIG: yaml.safe_dump(merged).encode()})
    node.run("systemctl", "restart", "kubelet")
