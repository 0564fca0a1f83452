"""Installs conda-forge packages into the cache folder, with no conda on the machine."""

import asyncio
import shutil
from collections.abc import Sequence
from pathlib import Path

from kindpull._host.errors import InfrastructureError
from kindpull._host.folders import cache_folder
from kindpull._host.locks import FileLock
from kindpull._host.progress import step

_TIMEOUT_SECONDS = 900


class NoSuchPackage(InfrastructureError):
    """conda-forge has no build of that version for this platform."""


def install(names: Sequence[str], version: str, platform: str | None = None) -> Path:
    """Return the `bin` folder of these packages, built for `platform` or else for this machine."""
    label = "-".join(filter(None, [*names, version, platform]))
    prefix = cache_folder() / "packages" / label
    finished = prefix / ".finished"
    if finished.exists():
        return prefix / "bin"
    with FileLock(prefix.parent / ".lock").held("another kindpull to install its tools"):
        if not finished.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            with step(f"Installing {', '.join(names)} {version} from conda-forge"):
                _install([f"{name}=={version}" for name in names], prefix, platform)
            finished.touch()
    return prefix / "bin"


def _install(specs: list[str], prefix: Path, platform: str | None) -> None:
    import rattler  # large, and needed on the first run only
    from rattler.exceptions import SolverError

    downloads = cache_folder() / "downloads"

    async def solve_and_link() -> None:
        if platform:  # for the node, whose system is Debian 13 whatever this machine's is
            glibc = (
                rattler.PackageName("__glibc"),
                rattler.Version("2.41"),
                rattler.BuildString("0"),
            )
            system = [rattler.GenericVirtualPackage(*glibc)]
        else:
            system = [package.into_generic() for package in rattler.VirtualPackage.detect()]
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            platforms=[platform, "noarch"] if platform else None,  # type: ignore[list-item]
            virtual_packages=system,
        )
        await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)

    try:
        asyncio.run(asyncio.wait_for(solve_and_link(), _TIMEOUT_SECONDS))
    except SolverError:
        raise NoSuchPackage(
            f"conda-forge has no {' with '.join(specs)} for this platform."
        ) from None
    except Exception as error:  # rattler's errors share no base class
        raise InfrastructureError(
            f"Could not install {', '.join(specs)} from conda-forge: "
            f"{str(error) or f'no answer in {_TIMEOUT_SECONDS} s'}",
            "Check the network, or name your own binary in a variable such as KINDPULL_HELM.",
        ) from None
