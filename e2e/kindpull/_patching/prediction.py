"""What one release of the copy comes to, and whether a change has done it any harm."""

import contextlib
import functools
import json
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from kindpull._analysis.findings.advice import Advisor
from kindpull._analysis.secrets import nearly_match
from kindpull._charts.candidates import concerns_pull_secrets
from kindpull._check.results import Results
from kindpull._objects.pull_secrets import SecretName
from kindpull._objects.trees import text, walk
from kindpull._objects.unfolding import unfolded
from kindpull._report.model import Finding, Severity
from kindpull._sources.reading import source_of

_EMPTY: tuple[object, ...] = (None, {}, [])


def key_of(finding: Finding) -> Hashable:
    """It is the same on the copy, and in each rendering."""
    where = finding.release, finding.variant, finding.namespace, finding.stable_id
    return *where, finding.code, finding.severity


@dataclass(frozen=True)
class Prediction:
    releases: Sequence[Results]
    error: str = ""

    @functools.cached_property
    def findings(self) -> dict[Hashable, tuple[Finding, Advisor | None]]:
        """A report shows a finding under the first variant that has it. Here each has its own."""
        found: dict[Hashable, tuple[Finding, Advisor | None]] = {}
        for release in self.releases:
            for part in (*release.parts, *(each.judged for each in release.passes)):
                found |= {key_of(each): (each, part.advisor) for each in part.findings}
        return found

    def harm_since(self, before: "Prediction") -> str:
        """Say what has gone wrong, or nothing. It completes "The change that was tried"."""
        if self._errors > before._errors:
            return "does not render"
        for key, (finding, _) in self.findings.items():
            if key not in before.findings and finding.severity is not Severity.NOTE:
                return f"brings {finding.code} on {finding.kind}/{finding.name}"
        for release in self.releases:
            for each in (each for part in release.parts for each in part.made_by_hand):
                if not before._knows_of(each, release.name):
                    return f'needs a secret "{each.name}" in "{each.namespace}"'
        return ""

    def differences(self, other: "Prediction") -> set[Hashable]:
        """Return the places where the two render otherwise, but for their pull secrets."""
        return {place for place, _ in self._rendered ^ other._rendered}

    @property
    def _errors(self) -> int:
        return bool(self.error) + sum(len(each.errors) + bool(each.gap) for each in self.releases)

    def _passes(self) -> Iterator[tuple[str, Advisor]]:
        for release in self.releases:
            advisors = (each.judged.advisor for each in release.passes)
            yield from ((release.name, each) for each in advisors if each)

    def _knows_of(self, secret: SecretName, name: str) -> bool:
        """Any name would pass as made by hand, so a change may use only one that was meant."""
        for advisor in (each for own, each in self._passes() if own == name):
            release = advisor.pull_secrets.release
            near = [r.body for r in advisor.outcomes.resources if r.namespace == secret.namespace]
            is_written = secret.name in json.dumps(
                [release.contents.values.tree, near], default=str
            )
            if is_written or release.sets_keys or secret in release.options.secrets:
                return True
        everywhere = (each for _, advisor in self._passes() for each in advisor.secrets)
        return secret in everywhere

    @functools.cached_property
    def _rendered(self) -> set[tuple[Hashable, object]]:
        """An object that deploys a release, or holds its values, shows in that release."""
        found, seen = set[tuple[Hashable, object]](), Counter[Hashable]()
        for name, advisor in self._passes():
            variant, graph = advisor.pull_secrets.release.variant, advisor.pull_secrets.graph
            for each in advisor.outcomes.renderings:
                if source_of(each) or each.id in graph.value_holders:
                    continue
                seen[kind := (name, variant, each.kind, each.origin.label)] += 1
                for path, value in walk(_without_pull_secrets(unfolded(each))):
                    with contextlib.suppress(TypeError):  # only a leaf has a hash
                        found.add(((kind, seen[kind], path), value))
        return found


def _without_pull_secrets(tree: object, key: object = "") -> object:
    if isinstance(tree, dict):
        kept = {k: _without_pull_secrets(v, k) for k, v in tree.items() if not _concerns_them(k)}
        return {k: value for k, value in kept.items() if value not in _EMPTY}
    if isinstance(tree, list):
        return [_without_pull_secrets(each) for each in tree if not _stands_for_them(each, key)]
    return tree


def _stands_for_them(item: object, key: object) -> bool:
    """It is an operator's argument or variable, or an entry that has slipped among containers."""
    if key in ("args", "command"):
        return str(item).startswith("-") and _concerns_them(str(item).partition("=")[0])
    if key in ("containers", "initContainers"):
        return not isinstance(item, dict) or all(k == "name" or _concerns_them(k) for k in item)
    return key == "env" and _concerns_them(text(item, "name"))


def _concerns_them(key: object) -> bool:
    return concerns_pull_secrets((str(key),)) or nearly_match(str(key), "imagePullSecrets")
