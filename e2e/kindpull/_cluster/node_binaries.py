"""`--node-binaries`: the user's own Kubernetes programs, checked before a cluster is made of them.

They are copied into the cluster's folder and mounted from there, so a rebuild changes no cluster.
"""

import hashlib
import re
import shutil
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from kindpull._docker.engine import architecture
from kindpull._host.commands import CommandError, run
from kindpull._host.errors import UsageError
from kindpull._host.progress import say
from kindpull._host.versions import require_supported

CONTROL_PLANE = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
_VERSION_ARGUMENTS = {
    **dict.fromkeys(("kubelet", *CONTROL_PLANE, "kube-proxy"), ("--version",)),
    "kubeadm": ("version", "--output=short"),
    "kubectl": ("version", "--client"),
}
_ELF_MACHINES = {3: "386", 21: "ppc64le", 40: "arm", 62: "amd64", 183: "arm64", 0x1600: "s390x"}
_OTHER_SYSTEMS = {b"\xcf\xfa": "macOS", b"\xca\xfe": "macOS", b"MZ": "Windows"}


@dataclass(frozen=True)
class NodeBinaries:
    source: str
    checksum: str
    versions: Mapping[str, str]
    """By program."""


def find_programs(folder: Path) -> list[Path]:
    """Anything else there, such as a release's image archives, is passed over."""
    try:
        found = sorted(path for path in folder.iterdir() if path.name in _VERSION_ARGUMENTS)
        for path in found:
            _require_own_architecture(path)
    except OSError as error:
        raise UsageError(
            f"--node-binaries: cannot read {error.filename}: {error.strerror}.",
            "Give the folder that holds the kubelet.",
        ) from None
    if folder / "kubelet" not in found:
        raise UsageError(
            f"--node-binaries: {folder} has no file named kubelet.",
            "Give a folder such as a release's kubernetes/server/bin, or a build's _output/bin.",
        )
    return found


def checksum(folder: Path) -> str:
    whole = hashlib.sha256()
    for path in find_programs(folder):
        with path.open("rb") as file:
            whole.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


def stage(source: Path, copies: Path, node_image: str, image_version: str) -> NodeBinaries:
    """Copy the programs, and have each say its version on the node's own system."""
    copies.mkdir()
    versions = {}
    for path in find_programs(source):
        copy = shutil.copyfile(path, copies / path.name)
        copy.chmod(0o755)  # a download has no such mode
        versions[path.name] = _version(copy, path, node_image) or image_version
    require_supported(versions["kubelet"])
    say(f"Using {', '.join(map(' '.join, versions.items()))} from {source}")
    return NodeBinaries(str(source), checksum(copies), versions)


def _require_own_architecture(path: Path) -> None:
    with path.open("rb") as file:
        header = file.read(20)
    built_for = _OTHER_SYSTEMS.get(header[:2])
    if header.startswith(b"\x7fELF") and len(header) == 20:
        (machine,) = struct.unpack_from("<H", header, 18)
        built_for = f"linux/{_ELF_MACHINES.get(machine, f'machine-{machine}')}"
    if built_for not in (None, needed := f"linux/{architecture()}"):
        raise UsageError(
            f"--node-binaries: {path} is built for {built_for}, the wrong architecture or system.",
            f"The nodes are {needed}. Download that build, or set KUBE_BUILD_PLATFORMS={needed}.",
        )


def _version(copy: Path, original: Path, node_image: str) -> str | None:
    """None for a build that was given no version."""
    inside = f"/usr/local/bin/{copy.name}"
    container = ["docker", "run", "--rm", "--network=none", f"--volume={copy}:{inside}:ro,z"]
    command = ["--entrypoint=timeout", node_image, "--kill-after=1", "60", inside]
    try:
        output = run([*container, *command, *_VERSION_ARGUMENTS[copy.name]], timeout=120)
    except CommandError as error:
        raise will_not_start(original, f"{error.output}\n(it {error.problem})") from None
    if not (found := re.search(r"\bv(\d+)\.(\d+)\.(\d+)", output)):
        raise will_not_start(original, f"{output}\n(it printed no Kubernetes version)")
    if found[1] == "0":
        say(f"{original} does not know its version, so it is taken to be the node image's")
        return None
    return ".".join(found.groups())


def will_not_start(program: Path, log: str) -> UsageError:
    tail = "".join(f"\n  {line[:400]}" for line in log.strip().splitlines()[-12:])
    return UsageError(
        f"--node-binaries: {program} will not start on the node. Its log ends:{tail}",
        "It must run on the node image's Debian, and suit the image's other Kubernetes programs.",
    )
