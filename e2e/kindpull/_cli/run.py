"""`kindpull run`."""

import argparse
import contextlib
import shlex
import sys

from kindpull._cluster.cluster import Cluster
from kindpull._cluster.lifecycle import using_cluster
from kindpull._config.settings import Settings
from kindpull._host.progress import say
from kindpull._report.model import Report, ScenarioOutcome, ScenarioResult
from kindpull._scenarios.jobs import Jobs, JobSetup
from kindpull._scenarios.needs import lacking
from kindpull._scenarios.rounds import rounds
from kindpull._scenarios.runner import Runner, pending, with_runner
from kindpull._scenarios.selection import DEFAULT_SEQUENCES, Scenario, Selection
from kindpull._testing.run import Run

_STYLES = {ScenarioOutcome.PASSED: "green"}


def run(arguments: argparse.Namespace, settings: Settings, report: Report) -> None:
    report.reproduce = shlex.join(["kindpull", *sys.argv[1:]])
    if settings.policy and not arguments.policy:
        origin = settings.origins["policy"]
        report.notes.append(f"Not used, since each scenario has a policy of its own:\n{origin}")
    setup = JobSetup(settings, _selection(arguments, settings), arguments.verbose)

    def run_all(runner: Runner) -> None:
        report.scenarios = [pending(scenario) for scenario in runner.scenarios]
        at_once = min(arguments.jobs, max(map(len, rounds(runner.scenarios))))
        jobs = Jobs(at_once, setup)
        stack.callback(jobs.stop)
        if at_once > 1:
            jobs.start()
        started = Run(stack.enter_context(using_cluster(settings)))
        stack.callback(jobs.stop)  # before their cluster goes
        report.cluster = started.cluster.facts()
        chosen = _fit_for(started.cluster, runner.scenarios, report)
        report.scenarios = [pending(scenario) for scenario in chosen]
        started.prove()
        for batches in rounds(chosen):
            in_turn = (each for batch in batches for each in runner.results(started, batch))
            for result in jobs.results(batches) if at_once > 1 else in_turn:
                place = [scenario.id for scenario in chosen].index(result.id)
                report.scenarios[place] = result
                _show_progress(chosen, report.scenarios, place)

    with contextlib.ExitStack() as stack:
        with_runner(setup.selection, run_all)


def list_scenarios(arguments: argparse.Namespace, settings: Settings) -> None:
    def show(runner: Runner) -> None:
        for scenario in runner.scenarios:
            print(f"{scenario.id}\n    {scenario.shows}")

    with_runner(_selection(arguments, settings), show)


def _fit_for(cluster: Cluster, scenarios: list[Scenario], report: Report) -> list[Scenario]:
    left_out = {each: what for each in scenarios if (what := lacking(cluster, each.needs))}
    if left_out:
        lines = (f"{each.id} needs {what}" for each, what in left_out.items())
        report.notes.append("\n".join(["Left out, because this cluster cannot show them:", *lines]))
    return [each for each in scenarios if each not in left_out]


def _selection(arguments: argparse.Namespace, settings: Settings) -> Selection:
    # Only the flag selects: a policy from the environment is meant for `up`, and would quietly
    # leave scenarios out.
    policy = settings.policy if arguments.policy else None
    sequences = arguments.sequences or DEFAULT_SEQUENCES
    return Selection(arguments.expression, policy, arguments.shard, arguments.all_cells, sequences)


def _show_progress(chosen: list[Scenario], results: list[ScenarioResult], place: int) -> None:
    """A line for each scenario, except that the cells of one policy run, and pass, together."""
    scenario, result = chosen[place], results[place]
    name, seconds, outcome = result.id, result.seconds, result.outcome
    if scenario.cell and outcome is ScenarioOutcome.PASSED:
        batch = [n for n, each in enumerate(chosen) if each.cell and each.policy is scenario.policy]
        if place != batch[-1]:
            return
        passed = [results[n] for n in batch if results[n].outcome is outcome]
        name = f"policy cells under {scenario.policy}: {len(passed)}"
        seconds = sum(each.seconds for each in passed)
    say(f"{outcome:7} {name} ({seconds:.1f} s)", _STYLES.get(outcome, "red"))
