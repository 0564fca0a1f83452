"""Finds out whether the engine can start a privileged container, as each kind node is."""

import contextlib
import io
import secrets
import tarfile
from collections.abc import Mapping
from typing import Any

import docker.errors

from kindpull._docker.engine import docker_errors, engine, remove_container
from kindpull._host.errors import InfrastructureError
from kindpull._host.signals import uninterrupted

LABEL = "dev.kindpull.probe"

# runc looks for the program last, after the mounts, devices, cgroups and capabilities
# (linuxStandardInit.Init). So to be told that this one is absent is to pass, and nothing has run.
_ABSENT_PROGRAM = "kindpull-probe-absent"

_REMEDIES = {
    "apply caps": (
        "The engine asks for a capability that this machine lacks, as Debian 12's Docker 20.10 "
        "does. Install Docker Engine 23 or later, which asks only for those that it holds."
    ),
    "authorization denied": (
        "An authorization plugin forbids them. Ask whoever runs this engine to allow them, "
        "or use another machine."
    ),
    "user namespaces": (
        "The engine runs with `userns-remap`. Use one without that setting, or a rootless one."
    ),
}
ROOTLESS_REMEDY = (
    "A rootless engine needs cgroup v2 with its controllers delegated: "
    "see https://kind.sigs.k8s.io/docs/user/rootless/."
)
_GENERAL_REMEDY = (
    "kind's nodes need them. If the engine is itself in a container, make that one privileged; "
    "otherwise use a virtual machine or a runner that allows them."
)


def require_privileged(image: str | None) -> None:
    """Raise InfrastructureError unless it can. `image` is any local image, or None for none."""
    name = f"kindpull-probe-{secrets.token_hex(6)}"
    with uninterrupted(), contextlib.ExitStack() as cleanup:
        if image is None:
            cleanup.callback(_remove_image, name)
            _import_empty_image(name)
        refusal = _refusal(image or name, name, cleanup)
    if refusal:
        raise InfrastructureError(
            f"Docker cannot start a privileged container: {refusal}", _remedy(refusal)
        )


def remove_probes() -> None:
    """Only a SIGKILL in the middle of a probe leaves any."""
    with docker_errors("list its probes"):
        for container in engine().api.containers(all=True, filters={"label": LABEL}):
            remove_container(container["Id"])
        for image in engine().api.images(filters={"label": LABEL}):
            _remove_image(image["Id"])


def is_rootless(info: Mapping[str, Any]) -> bool:
    return "name=rootless" in (info.get("SecurityOptions") or ())


def _refusal(image: str, name: str, cleanup: contextlib.ExitStack) -> str:
    api = engine().api
    with docker_errors("try a privileged container"):
        try:
            # Without `init=False`, an engine that adds an init by default would start that.
            host = api.create_host_config(privileged=True, network_mode="none", init=False)
            api.create_container(
                image, entrypoint=[_ABSENT_PROGRAM], name=name, labels=[LABEL], host_config=host
            )
            cleanup.callback(remove_container, name)
            api.start(name)
        except docker.errors.ImageNotFound:
            raise
        except docker.errors.APIError as error:
            said = str(error.explanation)
            return "" if _ABSENT_PROGRAM in said and "not found" in said else said
    return ""


def _remedy(refusal: str) -> str:
    if known := next((remedy for sign, remedy in _REMEDIES.items() if sign in refusal), None):
        return known
    with docker_errors("describe itself"):
        return ROOTLESS_REMEDY if is_rootless(engine().info()) else _GENERAL_REMEDY


def _import_empty_image(name: str) -> None:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(tarfile.TarInfo(name))  # its own layer, so that probes at once share nothing
    with docker_errors("import an empty image"):
        engine().api.import_image_from_data(
            archive.getvalue(), repository=name, changes=[f'LABEL {LABEL}=""']
        )


def _remove_image(name: str) -> None:
    with docker_errors(f"remove {name}"), contextlib.suppress(docker.errors.NotFound):
        engine().api.remove_image(name, force=True)
