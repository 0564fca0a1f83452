"""kind, kubectl and helm: the binary that the user gave, or else the pinned one."""

import functools
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from kindpull._host import packages
from kindpull._host.commands import CommandError, run
from kindpull._host.errors import UsageError
from kindpull._host.settings import Settings


@dataclass(frozen=True)
class Tool:
    name: str
    package: str
    pinned: str
    oldest: tuple[int, int]
    version_arguments: tuple[str, ...]

    def path(self, settings: Settings) -> Path:
        """The binary, installed into the cache folder on first use unless one was given."""
        given: Path | None = getattr(settings, self.name)
        if given is None:
            return packages.install([self.package], self.pinned) / self.name
        if not given.exists() and given.parent == Path.cwd():  # a bare name: look on the PATH
            given = Path(shutil.which(given.name) or given)
        remedy = f"Name {self.name} {_dotted(self.oldest)} or later, or none to use {self.pinned}."
        origin = settings.origins.get(self.name, self.name)
        try:
            found = self.version(given)
        except CommandError as error:
            raise UsageError(f"{origin}: {error}", remedy) from None
        if found < self.oldest:
            raise UsageError(f"{origin}: {given} is version {_dotted(found)}.", remedy)
        return given

    def version(self, binary: Path) -> tuple[int, ...]:
        return _reported_version((str(binary), *self.version_arguments))


KIND = Tool("kind", "kubernetes-kind", "0.31.0", (0, 27), ("version",))
KUBECTL = Tool("kubectl", "kubernetes-client", "1.34.3", (1, 30), ("version", "--client"))
HELM = Tool("helm", "kubernetes-helm", "4.2.0", (3, 13), ("version", "--short"))


@functools.cache
def _reported_version(command: tuple[str, ...]) -> tuple[int, ...]:
    output = run(command, timeout=30)
    if found := re.search(r"(\d+)\.(\d+)\.(\d+)", output):
        return tuple(map(int, found.groups()))
    raise CommandError(command, "printed no version", output)


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
