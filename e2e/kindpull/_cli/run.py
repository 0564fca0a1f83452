"""`kindpull run`."""

import argparse
import contextlib
import shlex
import sys

from kindpull._cluster.lifecycle import using_cluster
from kindpull._host.progress import say
from kindpull._host.settings import Settings
from kindpull._report.model import Report, ScenarioOutcome, ScenarioResult
from kindpull._scenarios.runner import Runner, pending
from kindpull._scenarios.selection import DEFAULT_SEQUENCES, Scenario, Selection
from kindpull._testing.run import Run

_STYLES = {ScenarioOutcome.PASSED: "green"}


def run(arguments: argparse.Namespace, settings: Settings, report: Report) -> None:
    report.reproduce = shlex.join(["kindpull", *sys.argv[1:]])
    places: dict[str, int] = {}

    def start(chosen: list[Scenario]) -> Run:
        report.scenarios = [pending(scenario) for scenario in chosen]
        places.update({scenario.id: place for place, scenario in enumerate(chosen)})
        started = Run(stack.enter_context(using_cluster(settings)))
        report.cluster = started.cluster.facts()
        started.prove()
        return started

    def finished(result: ScenarioResult) -> None:
        place = places[result.id]
        report.scenarios[place] = result
        _show_progress(result, report.scenarios[: place + 1], report.scenarios[place + 1 :])

    with contextlib.ExitStack() as stack:
        Runner(_selection(arguments, settings), start, finished).run()


def list_scenarios(arguments: argparse.Namespace, settings: Settings) -> None:
    def show(chosen: list[Scenario]) -> None:
        for scenario in chosen:
            print(f"{scenario.id}\n    {scenario.shows}")

    Runner(_selection(arguments, settings), show).run()


def _selection(arguments: argparse.Namespace, settings: Settings) -> Selection:
    # Only the flag selects: a policy from the environment is meant for `up`, and would quietly
    # leave scenarios out.
    policy = settings.policy if arguments.policy else None
    sequences = arguments.sequences or DEFAULT_SEQUENCES
    return Selection(arguments.expression, policy, arguments.shard, arguments.all_cells, sequences)


def _show_progress(
    result: ScenarioResult, done: list[ScenarioResult], ahead: list[ScenarioResult]
) -> None:
    """A line for each scenario, except that the cells of one setting share a line."""
    name, seconds, outcome = result.id, result.seconds, result.outcome
    if result.cell and outcome is ScenarioOutcome.PASSED:
        name = f"policy/{result.cell.policy}/"
        if ahead and ahead[0].id.startswith(name):
            return
        cells = [each for each in done if each.id.startswith(name) and each.outcome is outcome]
        name, seconds = f"{name}* ({len(cells)} cells)", sum(each.seconds for each in cells)
    say(f"{outcome:7} {name} ({seconds:.1f} s)", _STYLES.get(outcome, "red"))
