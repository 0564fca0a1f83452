"""What the built images take from Debian. Each part is made once, beside `scratch`, and kept."""

import hashlib
import shlex
import shutil
import tarfile
from pathlib import Path

from kindpull._docker.engine import architecture
from kindpull._host.commands import CommandError, run
from kindpull._host.errors import InfrastructureError
from kindpull._host.folders import data_path
from kindpull._host.progress import step

CONTAINERD_SUITE = "forky"
"""Debian 13 has containerd 1.7, which mounts no image volumes. Debian 14's runs on it."""

_RECIPE = "1"  # raise it when a change to this file changes the system
_SUITE = "trixie"
_PACKAGES = (
    "systemd,systemd-sysv,containerd,runc,containernetworking-plugins,iptables,iproute2,"
    "conntrack,ethtool,kmod,mount,procps,etcd-server,docker-registry"
)
_LAYERS = ("shell", "etcd", "registry", "iptables")
_CONTAINERD_PROGRAMS = ("containerd", "containerd-shim-runc-v2", "ctr")


def system(scratch: Path) -> Path:
    """A folder with the node's root file system and the layers that were cut from it."""
    finished = scratch.with_name(f"debian-{system_hash()}")
    if finished.exists():
        return finished
    hooks = [
        'mkdir "$1/layers"',
        *(shlex.join(["upload", str(path), f"/layers/{path.name}"]) for path in _scripts()),
        'chroot "$1" sh /layers/customize.sh',
        *(f"download /layers/{name}.tar {name}.tar" for name in _LAYERS),
        'rm -r "$1/layers"',
    ]
    options = [
        "--variant=apt",
        f"--include={_PACKAGES}",
        "--dpkgopt=path-exclude=/usr/share/locale/*",
        "--dpkgopt=path-exclude=/usr/share/man/*",
        "--dpkgopt=force-unsafe-io",
        *(f"--customize-hook={hook}" for hook in hooks),
    ]
    with step("Making the node's Debian system (once, about a minute)"):
        return _bootstrap(_SUITE, options, scratch / "debian").parent.rename(finished)


def containerd(scratch: Path) -> dict[str, Path]:
    """Its programs, by their place on the node."""
    finished = scratch.with_name(f"containerd-{CONTAINERD_SUITE}-{architecture()}")
    if not finished.exists():
        with step("Fetching containerd 2 from Debian"):
            # This suite's index expires in a week, and a cache may be older. It is still signed.
            any_age = '--aptopt=Acquire::Check-Valid-Until "false"'
            options = ["--variant=extract", "--include=containerd", any_age]
            archive = _bootstrap(CONTAINERD_SUITE, options, scratch / "containerd")
        with tarfile.open(archive) as tar:
            for name in _CONTAINERD_PROGRAMS:
                program = tar.extractfile(f"./usr/bin/{name}")
                assert program
                archive.with_name(name).write_bytes(program.read())
        archive.unlink()
        archive.parent.rename(finished)
    return {f"usr/bin/{name}": finished / name for name in _CONTAINERD_PROGRAMS}


def system_hash() -> str:
    recipe = " ".join([_RECIPE, _SUITE, _PACKAGES, architecture()])
    return short_hash(recipe.encode(), *(path.read_bytes() for path in _scripts()))


def short_hash(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]


def _bootstrap(suite: str, options: list[str], folder: Path) -> Path:
    if not shutil.which("mmdebstrap"):
        raise InfrastructureError(
            "Building the images needs mmdebstrap, which is not on the PATH.",
            "Run `sudo apt-get install mmdebstrap debian-archive-keyring`, or use --images pull.",
        )
    folder.mkdir()
    unshared = "--mode=unshare"  # its mounts then vanish with it, however it ends
    run(
        ["mmdebstrap", unshared, *options, suite, "system.tar", *_mirror()],
        timeout=1200,
        cwd=folder,
    )
    return folder / "system.tar"


def _mirror() -> list[str]:
    """The Debian mirror that this machine uses, if it uses one."""
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    try:
        mirrors = run(query, timeout=30).split()
    except CommandError:
        return []
    return [mirror for mirror in mirrors if "@" not in mirror][:1]  # no password on a command line


def _scripts() -> list[Path]:
    return [data_path("registry/images/bundle.sh"), data_path("manifests/node/customize.sh")]
