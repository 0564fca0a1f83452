"""The settings of the cluster, the tools and the reports. Each also has a KINDPULL_* variable."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kindpull._config import parsers
from kindpull._config.option import Option, Repeat, Scope, declare
from kindpull._config.parsers import absolute_path, matching
from kindpull._host.policy import Policy, parse_policy

IMAGE_SOURCES = ("auto", "pull", "build")

_START_A_CLUSTER = dict.fromkeys(("run", "check", "up"), "")
_WRITE_REPORTS = dict.fromkeys(("run", "check", "audit"), "")
_POLICIES = ", ".join(Policy)


def _setting(
    default: Any, key: str, metavar: str, purpose: str, parse: Callable[[str], Any], **more: Any
) -> Any:
    """Most settings say which cluster to use, and do not bear on a verdict."""
    usual = {"group": "cluster", "commands": _START_A_CLUSTER, "scope": Scope.TOP, "show": None}
    given: dict[str, Any] = usual | {"from_toml": parsers.toml_as_text} | more
    return declare(default, Option(key, metavar, purpose, parse, **given))


def _shown(typed: str, _: object) -> list[str]:
    return [typed]


def _of_the_node(
    default: Any, key: str, metavar: str, purpose: str, parse: Callable[[str], Any], **more: Any
) -> Any:
    own = {"group": "operators", "commands": {"check": ""}, "scope": Scope.TOP_OR_RELEASE}
    return _setting(default, key, metavar, purpose, parse, show=_shown, **own, **more)


def _report(key: str, metavar: str = "FILE", purpose: str = "", **commands: str) -> Any:
    purpose = purpose or f"write the report as {key.upper().replace('JUNIT', 'JUnit XML')}"
    everywhere = _WRITE_REPORTS | commands
    return _setting(
        None, key, metavar, purpose, absolute_path, group="reports", commands=everywhere
    )


def _of_a_check(key: str, purpose: str) -> Any:
    own = {"group": "reports", "commands": {"check": ""}}
    return _setting(None, key, "FILE", purpose, absolute_path, **own)


def _tool(key: str) -> Any:
    return _setting(None, key, "FILE", "", absolute_path, commands={})


@dataclass(frozen=True)
class Settings:
    name: str = _setting(
        "kindpull",
        "name",
        "NAME",
        "the cluster's name (kindpull)",
        # A node's host name is this plus a suffix, and Linux allows 63 characters.
        matching(
            r"[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?",
            "up to 40 lower-case letters, digits and inner dashes",
        ),
        commands=_START_A_CLUSTER
        | dict.fromkeys(("status", "explain", "push", "evict", "down"), ""),
    )
    kubernetes: str | None = _setting(
        None, "kubernetes", "VERSION", "1.33 or later", parsers.version, show=_shown
    )
    node_image: str | None = _setting(
        None,
        "node-image",
        "IMAGE",
        "any kind node image",
        matching(r"[A-Za-z0-9][\w.:/@-]*", "an image such as kindest/node:v1.35.0"),
        show=_shown,
    )
    node_binaries: Path | None = _setting(
        None,
        "node-binaries",
        "DIR",
        "a kubelet, and more, to lay over the node image",
        lambda text: absolute_path(matching(r"(?s).+", "a folder")(text)),
        show=_shown,
    )
    images: str = _setting(
        "auto",
        "images",
        "|".join(IMAGE_SOURCES),
        "pull the official images or build from packages",
        matching("|".join(IMAGE_SOURCES), "auto, pull or build"),
        commands=_START_A_CLUSTER | {"doctor": ""},
    )
    policy: Policy | None = _setting(
        None,
        "policy",
        "POLICY",
        f"the kubelet's policy; a running cluster switches in place: {_POLICIES}",
        parse_policy,
        commands={
            "up": "",
            "check": f"the kubelet's policy, if not its default: {_POLICIES}",
            "run": f"only the scenarios that run under this policy: {_POLICIES}",
            "audit": f"the policy that the kubelets will have, if not their default: {_POLICIES}",
        },
        show=_shown,
    )
    workers: int | None = _setting(
        None,
        "workers",
        "N",
        "nodes beside the control plane (0)",
        lambda text: int(matching(r"[0-9]", "a number from 0 to 9")(text)),
        commands={"up": ""},
    )
    keep: bool = _setting(
        False, "keep", "", "leave it running", parsers.switch, commands={"run": "", "check": ""}
    )
    timeout: float = _setting(
        120,
        "timeout",
        "SECONDS",
        "the limit on each wait for a pod (120)",
        parsers.duration,
        commands=_START_A_CLUSTER | {"audit": "the limit on each request (120)"},
        scope=Scope.TOP_OR_RELEASE,
    )
    node_label: tuple[tuple[str, str], ...] = _of_the_node(
        (), "node-label", "K=V", "label the node", parsers.pairs, repeat=Repeat.WITHIN_A_LAYER
    )
    node_resource: tuple[tuple[str, str], ...] = _of_the_node(
        (),
        "node-resource",
        "NAME=N",
        "have it claim a device",
        parsers.pairs,
        repeat=Repeat.WITHIN_A_LAYER,
    )
    node_preset: str | None = _of_the_node(
        None, "node-preset", "NAME", "a set of both: nvidia-gpu", str
    )
    operator_wait: float = _of_the_node(
        10, "operator-wait", "SECONDS", "how long an operator may be silent (10)", parsers.duration
    )
    kind: Path | None = _tool("kind")
    kubectl: Path | None = _tool("kubectl")
    helm: Path | None = _tool("helm")
    kustomize: Path | None = _tool("kustomize")
    flux: Path | None = _tool("flux")
    helmfile: Path | None = _tool("helmfile")
    kyverno: Path | None = _tool("kyverno")
    json: Path | None = _report("json", status="write it as JSON")
    junit: Path | None = _report("junit", report="")
    html: Path | None = _report("html", report="")
    sarif: Path | None = _of_a_check("sarif", "write the findings as SARIF, for code scanning")
    patch: Path | None = _of_a_check("patch", "write the fixes that can be proved, as a diff")
    artifacts: Path | None = _report("artifacts", "DIR", "keep the evidence for each failure")
    origins: Mapping[str, str] = field(default_factory=dict, compare=False)
    """Where each setting that is not at its default came from."""
