"""Supplies the charts and Git repositories that the input names and does not hold."""

from dataclasses import dataclass
from pathlib import Path

from kindpull._charts.chart import read_chart
from kindpull._config.options import Options
from kindpull._host.errors import NotHere
from kindpull._host.folders import cache_folder


@dataclass(frozen=True)
class RemoteChart:
    name: str
    version: str = ""
    """A version or a range. In Git it is a branch, a tag or a commit."""
    repository: str = ""
    """Its address, less the chart's name. It is empty if the input does not say."""
    git_path: str = ""
    """The chart's folder, if the repository is Git's."""


def downloads() -> Path:
    """Return the folder that holds all that has been fetched."""
    return cache_folder() / "remote"


def supply(wanted: RemoteChart, options: Options) -> Path:
    """Return a chart's folder or archive, or raise NotHere or FetchError."""
    for file in (each for folder in options.charts for each in sorted(folder.rglob("Chart.yaml"))):
        if read_chart(file.parent).name == wanted.name:
            return file.parent
    raise NotHere(f"the chart {wanted.name}")


def checkout(url: str, revision: str, options: Options) -> Path:
    """Return a folder with a Git repository's files, or raise NotHere or FetchError."""
    raise NotHere(f"the repository {url}")
