"""Supplies the charts and Git repositories that the input names and does not hold."""

import functools
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from kindpull._charts import semver
from kindpull._charts.chart_index import stand_in
from kindpull._charts.fetching import downloads, without_login
from kindpull._charts.git_repository import checked_out
from kindpull._charts.helm_repository import pulled
from kindpull._config.options import Options
from kindpull._host.errors import FetchError, NotHere
from kindpull._host.fence import Fence
from kindpull._host.memo import Memo
from kindpull._objects.files import chart_at

__all__ = ["RemoteChart", "checkout", "downloads", "other_versions", "supply"]


@dataclass(frozen=True)
class RemoteChart:
    name: str
    version: str = ""
    """A version or a range. In Git it is a branch, a tag or a commit."""
    repository: str = ""
    """Its address, less the chart's name. It is empty if the input does not say."""
    git_path: str = ""
    """The chart's folder, if the repository is Git's."""

    def __str__(self) -> str:
        return f"the chart {self.name} {self.version}".rstrip()


def supply(wanted: RemoteChart, options: Options, needed_by: Collection[Path] = ()) -> Path:
    """Return a chart's folder or archive, or raise NotHere or FetchError.

    `--charts` comes first. `needed_by` holds the real paths of the charts that depend on it.
    """
    if found := stand_in(wanted.name, wanted.version, options, needed_by):
        is_a_range = wanted.version and not (wanted.git_path or wanted.version.startswith("sha256"))
        if is_a_range and not semver.matches(wanted.version, found.version):
            used = f"{wanted.name} {found.version} from {found.path}, for {wanted.version}"
            other_versions(options.memo).add(used)
        return found.path
    if not wanted.repository:
        raise NotHere(str(wanted))
    if wanted.git_path:
        return _in_git(wanted, options)
    asked = wanted.repository, wanted.name, wanted.version, str(wanted)
    pull = functools.partial(pulled, *asked, options)
    return options.memo.once((pulled, asked, options.online), pull)


def checkout(url: str, revision: str, options: Options) -> Path:
    """Return a folder with a Git repository's files, or raise NotHere or FetchError.

    The revision is a branch, a tag, a commit or a range of tags. With none it is HEAD.
    """
    fetch = functools.partial(checked_out, url, revision or "HEAD", options)
    return options.memo.once((checked_out, url, revision, options.online), fetch)


def other_versions(memo: Memo) -> set[str]:
    """Return a line for each chart of `--charts` that has stood for another version."""
    return memo.once(other_versions, set)


def _in_git(wanted: RemoteChart, options: Options) -> Path:
    root = checkout(wanted.repository, wanted.version, options)
    chart = Fence.around([root]).require(root / wanted.git_path.lstrip("/"))
    if not (chart.exists() and chart_at(chart)):
        place = without_login(wanted.repository)
        problem = f"the repository {place} has no chart at {wanted.git_path}"
        raise FetchError(str(wanted), problem, "Correct the path or the revision.")
    return chart
