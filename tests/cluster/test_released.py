"""Today's code uses a cluster that an earlier release kept, and reports what that release did."""

import json
from pathlib import Path

import pytest

from cluster.helpers import leaving_nothing
from support.releases import RELEASES, broken_fields

STATUS = ("status", "--json=-")
CHECK = ("check", Path(__file__).parents[1] / "charts/subchart", "--secret=regcred", "--json=-")
RUN = ("run", "-k", "policy/off/pulled/none/IfNotPresent", "--json=-")


@pytest.mark.parametrize("commit", RELEASES)
def test_a_kept_cluster_is_used_and_removed_and_each_report_keeps_its_fields(
    kindpull, released, own_name, commit
):
    def in_both(command, code):
        then, now = kindpull(*command, env=released(commit)), kindpull(*command)
        assert (then.returncode, now.returncode) == (code, code), then.stderr + now.stderr
        assert broken_fields(json.loads(then.stdout), json.loads(now.stdout)) == []
        return json.loads(now.stdout)

    with leaving_nothing(own_name):
        assert kindpull("up", "--policy=NeverVerify", env=released(commit)).returncode == 0
        kept = in_both(STATUS, 0)
        assert kept["policy"] == "NeverVerify"
        kubeconfig = Path(kept["kubeconfig"]).read_text()

        in_both(CHECK, 1)
        in_both(RUN, 0)

        # A cluster that was made again would have other certificates.
        assert Path(kept["kubeconfig"]).read_text() == kubeconfig
        assert kindpull("down").returncode == 0
    assert not Path(kept["kubeconfig"]).exists()
