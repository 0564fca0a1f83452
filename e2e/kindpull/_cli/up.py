"""`kindpull up`."""

import argparse
import contextlib
import shlex

from kindpull._cli.status import describe, name_flag, warn_of_a_killed_check
from kindpull._cluster.cluster import Cluster
from kindpull._cluster.lifecycle import using_cluster
from kindpull._config.settings import Settings
from kindpull._host.errors import Exit, UsageError
from kindpull._host.progress import say


def up(arguments: argparse.Namespace, settings: Settings) -> Exit:
    if arguments.scenario:
        if arguments.policy:
            raise UsageError("A scenario has a policy of its own.", "Leave --policy out.")
        return _up_to_fault(arguments.scenario, settings)
    with using_cluster(settings) as cluster:
        policy = settings.policy or cluster.state.policy
        # An explicit policy also resets a kubelet that was changed by hand.
        with cluster.hold(policy, restart=settings.policy is not None):
            # Kept only from here on, so that an interrupted `up` leaves nothing.
            cluster.remember(policy=policy, kept=True)
            warn_of_a_killed_check(cluster)
            print(describe(cluster))
    return Exit.PASSED


def _up_to_fault(wanted: str, settings: Settings) -> Exit:
    from kindpull._report.model import ScenarioOutcome, ScenarioResult
    from kindpull._scenarios.needs import lacking
    from kindpull._scenarios.runner import Runner, with_runner
    from kindpull._scenarios.selection import Selection
    from kindpull._testing.run import Run

    ended: list[tuple[Runner, Run, ScenarioResult]] = []

    def run_one(runner: Runner) -> None:
        if len(chosen := runner.scenarios) > 1:
            some = ", ".join(scenario.id for scenario in chosen[:3])
            raise UsageError(
                f"{wanted!r} matches {len(chosen)} scenarios.", f"Name one: {some}, ..."
            )
        run = Run(stack.enter_context(using_cluster(settings)), lasting=True)
        if what := lacking(run.cluster, chosen[0].needs):
            raise UsageError(f"{chosen[0].id} needs {what}, which this cluster lacks.")
        say(f"Running {chosen[0].id}: {chosen[0].shows}")
        ended.extend((runner, run, result) for result in runner.results(run, chosen))

    with contextlib.ExitStack() as stack:
        with_runner(Selection(wanted), run_one)
        [(runner, run, result)] = ended
        _keep_as_it_is(run.cluster)
        print(describe(run.cluster))
    namespace, name = run.namespace, run.cluster.name
    failed = result.outcome is not ScenarioOutcome.PASSED
    state = result.message if failed else f"{runner.fault or 'The scenario ran to its end'}."
    pod = runner.fault.pod if runner.fault else "POD"
    print(f"\n{state}\n  kubectl -n {namespace} get pods")
    print(f"  {shlex.join(['kindpull', 'explain', *name_flag(name), '-n', namespace, pod])}")
    return Exit.FAILED if failed else Exit.PASSED


def _keep_as_it_is(cluster: Cluster) -> None:
    """With the scenario's policy, and any node that it added."""
    workers = tuple(cluster.nodes)[1:]
    cluster.remember(kept=True, policy=cluster.running_policy(), workers=workers)
