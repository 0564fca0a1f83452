"""One finding on the copy, with all that a change for it may be made from."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from kindpull._analysis.findings.advice import Advisor
from kindpull._charts.configured import ConfiguredChart
from kindpull._objects.pods import PodTemplate
from kindpull._objects.resources import Resource
from kindpull._report.model import Finding
from kindpull._sources.release import Release

Change = Mapping[Path, str]
"""The whole new text of some files that `Case.read` has given."""


@dataclass(frozen=True)
class Case:
    finding: Finding
    advisor: Advisor
    """It has the outcomes, the charts and the secrets of the pass that made the finding."""
    read: Callable[[Path], str | None]
    """Gives a file's text with Unix line endings, or None if it may not be changed."""

    @property
    def release(self) -> Release:
        return self.advisor.pull_secrets.release

    @property
    def owner(self) -> Resource | None:
        """The object that the finding is about."""
        about = self.finding.kind, self.finding.name, self.finding.source
        outcomes = self.advisor.outcomes
        pods = (
            t.owner for t in outcomes.templates.values() if t.namespace == self.finding.namespace
        )
        objects = (*pods, *outcomes.resources)
        return next((r for r in objects if (r.kind, r.name, r.origin.label) == about), None)

    @property
    def template(self) -> PodTemplate | None:
        """The pod that the finding is about, unless it is about another kind of object."""
        owner, templates = self.owner, self.advisor.outcomes.templates.values()
        own = (each for each in templates if owner and each.owner.id == owner.id)
        return next((each for each in own if each.path == self.finding.path), None)

    @property
    def chart(self) -> ConfiguredChart | None:
        path = owner.origin.chart if (owner := self.owner) else None
        return next((each for each in self.advisor.charts if each.chart.path == path), None)


Proposer = Callable[[Case], Iterator[Change]]
"""Yields what may mend a finding, the best first. Each is tried, so one may be wrong."""
