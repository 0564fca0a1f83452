"""Installs a program from its maker's own release, where conda-forge has no build that will do."""

import hashlib
import http.client
import platform
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from kindpull._host.errors import InfrastructureError
from kindpull._host.folders import cache_folder, write_atomically
from kindpull._host.locks import FileLock
from kindpull._host.progress import step

_SILENCE_SECONDS = 60
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def this_platform() -> str:
    """As Go names it, such as `darwin/arm64`."""
    machine = platform.machine()
    return f"{platform.system().lower()}/{_ARCHITECTURES.get(machine, machine)}"


@dataclass(frozen=True)
class Download:
    name: str
    version: str
    url: str
    """With gaps for `version`, `system` and `architecture`."""
    checksums: Mapping[str, str]
    """The SHA-256 for each platform."""

    def install(self) -> Path:
        host = this_platform()
        system, architecture = host.split("/")
        folder = cache_folder() / "packages" / f"{self.name}-{self.version}-{system}-{architecture}"
        path = folder / self.name
        with FileLock(folder.with_name(".lock")).held("another kindpull to install its tools"):
            if not path.exists():
                url = self.url.format(
                    version=self.version, system=system, architecture=architecture
                )
                content = self._fetch(url, host)
                write_atomically(path, content, mode=0o755)
        return path

    def _fetch(self, url: str, host: str) -> bytes:
        remedy = f"Install it yourself, and name it in KINDPULL_{self.name.upper()}."
        try:
            with (
                step(f"Downloading {self.name} {self.version}"),
                urllib.request.urlopen(url, timeout=_SILENCE_SECONDS) as response,
            ):
                content: bytes = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise InfrastructureError(f"Could not download {url}: {error}", remedy) from None
        if hashlib.sha256(content).hexdigest() != self.checksums[host]:
            raise InfrastructureError(f"{url} does not have its pinned checksum.", remedy)
        return content
