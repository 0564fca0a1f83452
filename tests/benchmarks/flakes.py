"""Runs a suite many times, in random order and several at once, and counts failures.

This module is also the pytest plugin that shuffles it.
"""

import argparse
import contextlib
import os
import random
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import kindpull
from kindpull._scenarios.selection import cell_of

SCENARIOS = Path(kindpull.__file__).parent / "_scenarios"


@dataclass(frozen=True)
class Suite:
    arguments: tuple[str, ...]
    runs: int
    busy_every: int


SUITES = {
    "scenarios": Suite((str(SCENARIOS), "-n4", "--dist=loadgroup"), 20, 4),
    "tests": Suite(
        ("tests/cluster", "tests/check", "-mnot predicted", "-n2", "--dist=loadfile"), 10, 3
    ),
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`loadfile` then gathers each file's tests, so that its fixtures are set up once."""
    random.Random(os.environ["SHUFFLE_SEED"]).shuffle(items)
    for item in items:
        if cell := cell_of(item):  # one worker runs a policy's cells, as they run in one batch
            item.add_marker(pytest.mark.xdist_group(cell.policy))


@contextlib.contextmanager
def busy_cores():
    spinners = [
        subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count())
    ]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", choices=SUITES, default="scenarios")
    parser.add_argument("--runs", type=int)
    parser.add_argument("--first-seed", type=int, default=1)
    arguments = parser.parse_args()
    suite = SUITES[arguments.suite]
    seeds = range(arguments.first_seed, arguments.first_seed + (arguments.runs or suite.runs))
    command = [
        *(sys.executable, "-m", "pytest", *suite.arguments, "-p", "tests.benchmarks.flakes"),
        *("-q", "-pno:cacheprovider", "--no-loadscope-reorder"),
    ]
    failed = []
    for seed in seeds:
        busy = seed % suite.busy_every == 0
        environment = os.environ | {"SHUFFLE_SEED": str(seed), "KINDPULL_NAME": "flakes"}
        with busy_cores() if busy else contextlib.nullcontext():
            result = subprocess.run(
                command, env=environment, capture_output=True, text=True, check=False
            )
        said = (
            result.stdout + result.stderr if result.returncode else result.stdout.splitlines()[-1]
        )
        print(f"seed {seed}{', cores busy' * busy}: {said}", flush=True)
        failed += [seed] * bool(result.returncode)
    print(f"{len(failed)} of {len(seeds)} runs failed {failed or ''}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
