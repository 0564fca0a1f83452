"""One check, from the flags to the filled-in report."""

import functools

from kindpull._analysis.findings.advice import Advisor
from kindpull._analysis.outcomes import Outcome, Rendered
from kindpull._charts.offline import OfflineCluster
from kindpull._charts.values import load_values
from kindpull._check.configuring import configure, refuse_idle_keys
from kindpull._check.execution import execute_plan
from kindpull._check.fix_trials import FixTrials
from kindpull._check.options import Options
from kindpull._check.plan import life_cycle, prepare
from kindpull._check.predict.executor import Predictor
from kindpull._check.reporting import fill
from kindpull._check.sources import Sources, read_sources
from kindpull._check.steps import Executor
from kindpull._host.settings import Settings
from kindpull._objects.node_features import NodeFeatures
from kindpull._objects.resources import Resource
from kindpull._objects.sensitive import credentials_in
from kindpull._report.model import Report


def run_check(options: Options, settings: Settings, report: Report) -> None:
    values = load_values(options.values_files, options.assignments)
    node = NodeFeatures.from_settings(settings)
    predictor = Predictor(options, settings) if options.predict else None
    offline = predictor.target if predictor else OfflineCluster(settings.kubernetes)
    outcomes: list[Outcome] = []
    drafted: list[Resource] = []
    try:
        sources = read_sources(options, values, settings, offline)
        drafted = [*sources.resources, *sources.dependencies]
        refuse_idle_keys(sources, options)
        if predictor:
            _carry_out(sources, options, settings, predictor, outcomes, report)
            return
        from kindpull._check.kind.session import on_kind  # a prediction needs none of this

        with on_kind(options, node, settings, report) as executor:
            _carry_out(sources, options, settings, executor, outcomes, report)
    finally:  # an error, too, may quote a value
        rendered = [r for each in outcomes if isinstance(each, Rendered) for r in each.resources]
        known = list(dict.fromkeys([*drafted, *rendered]))
        shown = [each.image for each in report.images if any(map(_is_no_secret, each.places))]
        report.redactor.add(*credentials_in([values.from_files, values.tree], known, shown))


def _is_no_secret(place: str) -> bool:
    return not place.startswith("Secret/")


def _carry_out(
    sources: Sources,
    options: Options,
    settings: Settings,
    executor: Executor,
    outcomes: list[Outcome],
    report: Report,
) -> None:
    """The report gets whatever was found, even if the check is cut short."""
    live, choice = bool(options.images), sources.secrets
    advising = functools.partial(Advisor, secrets=choice.by_hand, name=choice.name)
    try:  # += keeps what came before an error
        outcomes += execute_plan(prepare(sources, options), executor, live=live)
        release = configure(sources, options, executor.target)
        advising = functools.partial(advising, charts=release.charts)
        outcomes += execute_plan(life_cycle(release, sources, options), executor, live=live)
    except BaseException:
        fill(report, outcomes, advising, options, whole=False)
        raise
    trials = FixTrials(release, sources, options, settings)
    fill(
        report, outcomes, functools.partial(advising, tries=trials.pulls_with), options, whole=True
    )
