"""Whether this machine can run a cluster. Nothing here pulls an image or installs a tool."""

import os
import platform
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from kindpull._config.settings import Settings
from kindpull._config.tools import HELM, KIND, KUBECTL, Tool
from kindpull._docker.engine import docker_errors, engine
from kindpull._docker.privileged import ROOTLESS_REMEDY, is_rootless, require_privileged
from kindpull._host.errors import KindpullError
from kindpull._host.folders import cache_folder, state_folder

GIB = 2**30
_INOTIFY_FOLDER = Path("/proc/sys/fs/inotify")
_INOTIFY_LIMITS = {"max_user_instances": (128, 512), "max_user_watches": (8192, 524288)}
"""The least that a kernel starts with, and what kind recommends."""
_CONTROLLERS = {"cpu": "CPUShares", "memory": "MemoryLimit", "pids": "PidsLimit"}


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    UNKNOWN = "unknown"
    """It cannot be read from here."""


@dataclass(frozen=True)
class Checkup:
    health: Health
    found: str
    remedy: str = ""


@dataclass(frozen=True)
class Engine:
    address: str
    info: Mapping[str, Any]
    """As `docker info` has it."""

    @property
    def is_desktop(self) -> bool:
        return "Docker Desktop" in self.info.get("OperatingSystem", "")

    @property
    def shares_our_kernel(self) -> bool:
        """False where it runs in a virtual machine, of which our /proc and disks say nothing."""
        return self.info.get("KernelVersion") == platform.release()


def examine(settings: Settings) -> Iterator[tuple[str, Checkup]]:
    """Each check's name and result, as it is made."""
    try:
        docker = _reach_engine()
    except KindpullError as error:
        yield "Docker", _failure(error)
        for name in _ENGINE_CHECKS:
            yield name, Checkup(Health.UNKNOWN, "needs Docker")
    else:
        yield "Docker", _docker(docker)
        for name, check in _ENGINE_CHECKS.items():
            yield name, check(docker)
        if settings.images == "build" and (machine := docker.info.get("Architecture")) != "x86_64":
            found = f"`--images build` works only on amd64, and the engine is {machine}"
            yield "images", Checkup(Health.FAILED, found, "Use `--images pull`.")
    yield "cache folder", _folder(cache_folder(), "KINDPULL_CACHE_DIR", needed=GIB)
    yield "state folder", _folder(state_folder(), "KINDPULL_STATE_DIR", needed=GIB // 100)
    for tool in (KIND, KUBECTL, HELM):
        yield tool.name, _tool(tool, settings)
    yield "mmdebstrap", _mmdebstrap(settings)


def _reach_engine() -> Engine:
    with docker_errors("describe itself"):
        return Engine(engine().api.base_url, engine().info())


def _failure(error: KindpullError) -> Checkup:
    return Checkup(Health.FAILED, error.cause, error.remedy)


def _graded(amount: float, least: float, ample: float, found: str, remedy: str) -> Checkup:
    if amount >= ample:
        return Checkup(Health.OK, found)
    return Checkup(Health.WARNING if amount >= least else Health.FAILED, found, remedy)


def _docker(docker: Engine) -> Checkup:
    version = docker.info.get("ServerVersion", "")
    flavour = "rootless" if is_rootless(docker.info) else docker.info.get("OperatingSystem")
    found = f"{version} ({flavour}, {docker.info.get('Architecture')})"
    host = urlsplit(docker.address).hostname
    if host not in ("localhost", "127.0.0.1", "::1"):
        return Checkup(
            Health.FAILED,
            f"{found} is reached through {host}, not on this machine",
            "kindpull uses the engine's loopback ports and mounts files into its containers. Run "
            "it where the engine runs; in CI, start dockerd in the job and not as a service.",
        )
    if docker.info.get("OSType") != "linux":
        return Checkup(Health.FAILED, found, "Switch the engine to Linux containers.")
    if (numbers := re.match(r"\d+", version)) and int(numbers[0]) < 23:
        return Checkup(Health.WARNING, found, "Install Docker Engine 23 or later.")
    return Checkup(Health.OK, found)


def _privileged(_docker: Engine) -> Checkup:
    try:
        require_privileged(None)
    except KindpullError as error:
        return _failure(error)
    return Checkup(Health.OK, "containers can be privileged")


def _cgroups(docker: Engine) -> Checkup:
    version, rootless = docker.info.get("CgroupVersion", "1"), is_rootless(docker.info)
    found = f"v{version}, driver {docker.info.get('CgroupDriver')}"
    if rootless and (version != "2" or docker.info.get("CgroupDriver") == "none"):
        return Checkup(Health.FAILED, found, ROOTLESS_REMEDY)
    if missing := [name for name, field in _CONTROLLERS.items() if not docker.info.get(field)]:
        enable = "The kubelet needs them. Boot the engine's kernel with " + " ".join(
            f"cgroup_enable={name}" for name in missing
        )
        return Checkup(
            Health.FAILED,
            f"{found}, without these controllers: {', '.join(missing)}",
            ROOTLESS_REMEDY if rootless else f"{enable}.",
        )
    return Checkup(Health.OK, found)


def _inotify(docker: Engine) -> Checkup:
    if not docker.shares_our_kernel:
        return Checkup(Health.UNKNOWN, "the limits are those of the engine's virtual machine")
    try:
        limits = {name: int((_INOTIFY_FOLDER / name).read_text()) for name in _INOTIFY_LIMITS}
    except OSError as error:
        return Checkup(Health.UNKNOWN, f"cannot read {error.filename}: {error.strerror}")
    found = ", ".join(f"{name} {value}" for name, value in limits.items())
    low = {name: bounds for name, bounds in _INOTIFY_LIMITS.items() if limits[name] < bounds[1]}
    if not low:
        return Checkup(Health.OK, found)
    raised = " ".join(f"fs.inotify.{name}={ample}" for name, (_, ample) in low.items())
    too_low = any(limits[name] < least for name, (least, _) in low.items())
    return Checkup(
        Health.FAILED if too_low else Health.WARNING,
        found,
        f'More nodes or clusters may fail with "too many open files". Run `sudo sysctl {raised}`.',
    )


def _disk(docker: Engine) -> Checkup:
    root = docker.info.get("DockerRootDir", "")
    if docker.is_desktop or not docker.shares_our_kernel:
        return Checkup(Health.UNKNOWN, "the disk is that of the engine's virtual machine")
    try:
        free = shutil.disk_usage(root).free
    except OSError as error:
        return Checkup(Health.UNKNOWN, f"cannot measure {root}: {error.strerror}")
    remedy = "Make 5 GiB free there. `docker system df` shows what Docker holds."
    return _graded(free / GIB, 2, 5, f"{free / GIB:.1f} GiB free in {root}", remedy)


def _memory(docker: Engine) -> Checkup:
    total = docker.info.get("MemTotal", 0) / GIB
    where = ", in Docker Desktop under Settings, Resources" if docker.is_desktop else ""
    # kubeadm's own floor is 1700 MiB. A machine sold with 4 GiB reports a little less.
    return _graded(total, 1700 / 1024, 3.5, f"{total:.1f} GiB", f"Give the engine 4 GiB{where}.")


def _processors(docker: Engine) -> Checkup:
    count = docker.info.get("NCPU", 0)
    return _graded(count, 0, 2, str(count), "Give the engine 2, or raise --timeout.")


_ENGINE_CHECKS: dict[str, Callable[[Engine], Checkup]] = {
    "privileged": _privileged,
    "cgroups": _cgroups,
    "inotify": _inotify,
    "disk": _disk,
    "memory": _memory,
    "processors": _processors,
}


def _folder(path: Path, variable: str, needed: int) -> Checkup:
    nearest = next(folder for folder in (path, *path.parents) if os.path.lexists(folder))
    remedy = f"Set {variable} to a writable folder with {needed // 2**20} MiB free."
    if not (os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()):
        return Checkup(Health.FAILED, f"{nearest} is not a writable folder", remedy)
    free = shutil.disk_usage(nearest).free
    return _graded(free, needed / 10, needed, f"{path}, {free / GIB:.1f} GiB free", remedy)


def _tool(tool: Tool, settings: Settings) -> Checkup:
    if getattr(settings, tool.name) is None:
        return Checkup(Health.OK, f"{tool.own_version}, kindpull's own, installed on first use")
    try:
        path = tool.path(settings)
    except KindpullError as error:
        return _failure(error)
    return Checkup(Health.OK, f"{'.'.join(map(str, tool.version(path)))} at {path}")


def _mmdebstrap(settings: Settings) -> Checkup:
    # It works in a user namespace, which anyone but root enters through newuidmap.
    needed = ["mmdebstrap", *(["newuidmap"] if os.geteuid() else [])]
    absent = " or ".join(program for program in needed if not shutil.which(program))
    if not absent:
        return Checkup(Health.OK, str(shutil.which("mmdebstrap")))
    if settings.images != "build":
        return Checkup(Health.OK, f"no {absent}, which only building the images needs")
    return Checkup(
        Health.FAILED,
        f"no {absent}, which `--images build` needs",
        "Run `sudo apt-get install mmdebstrap debian-archive-keyring uidmap`, "
        "or use `--images pull`.",
    )
