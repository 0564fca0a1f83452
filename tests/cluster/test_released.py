"""What the first release stored and reported, against today's code."""

import json
from pathlib import Path

from cluster.helpers import leaving_nothing
from kindpull._objects.trees import walk

CHECK = ("check", Path(__file__).parents[1] / "charts/subchart", "--json=-")
RUN = ("run", "-k", "policy/off/pulled/none/IfNotPresent", "--json=-")
FREE_TO_CHANGE = ("message", "fix", "shows", "seconds")


def fields(result):
    """Each value with its place, or its type where the value is not promised."""
    return {
        (path, type(value) if path[-1] in FREE_TO_CHANGE else value)
        for path, value in walk(json.loads(result.stdout))
        if not isinstance(value, dict | list)
    }


def test_a_cluster_that_it_kept_is_used_and_removed_and_each_report_keeps_its_fields(
    kindpull, released, own_name, tmp_path
):
    state = tmp_path / "state/clusters" / own_name / "state.json"
    with leaving_nothing(own_name):
        assert kindpull("up", "--policy=NeverVerify", env=released).returncode == 0
        stored = json.loads(state.read_text())

        for command, code in ((CHECK, 1), (RUN, 0), (("status", "--json=-"), 0)):
            then, now = kindpull(*command, env=released), kindpull(*command)
            assert (then.returncode, now.returncode) == (code, code), then.stderr + now.stderr
            assert "Starting the cluster" not in now.stderr
            assert fields(then) - fields(now) == set()

        del stored["switches"]
        assert stored.items() <= json.loads(state.read_text()).items()
        assert f"Removed the cluster '{own_name}'" in kindpull("down").stdout
    assert not state.parent.exists()
