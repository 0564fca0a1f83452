"""The pairs of tests/check/test_upgrades.py under a real `helm upgrade`, with real pods."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from kindpull._config.tools import HELM
from kindpull._host.waiting import NotYet, wait_for
from kindpull._kube.rollout import rollout
from kindpull._pulls.observe import container_statuses
from support.objects import login
from support.upgrades import denied_in, pairs, write_pairs

pytestmark = pytest.mark.slow


def test_helm_breaks_the_same_workloads(cluster, sandbox, tmp_path):
    image, user = str(sandbox.private_image()), sandbox.credentials
    auths = {image.partition("/")[0]: login(user.username, user.password)}
    # Under Always a pod fares as it would on a node that lacks the image.
    table = pairs(image, auths, policy="Always", terminationGracePeriodSeconds=0)
    write_pairs(tmp_path, table)
    helm = [HELM.path(cluster.settings), f"--namespace={sandbox.namespace}"]
    env = {name: value for name, value in cluster.tool_environment.items() if value}

    def pods_of(name):
        own = {f"{name}-{each}" for each in ("api", "agent", "migrate")}
        pods = cluster.watch.pods(sandbox.namespace)
        return [each for each in pods if each["metadata"]["labels"]["app"] in own]

    def is_denied(pod):
        reasons = (
            each["state"].get("waiting", {}).get("reason") for each in container_statuses(pod)
        )
        return not {"ErrImagePull", "ImagePullBackOff"}.isdisjoint(reasons)

    def denied_after_the_upgrade(name):
        subprocess.run([*helm, "install", name, f"old/{name}"], env=env, cwd=tmp_path, check=True)
        upgrade = subprocess.Popen([*helm, "upgrade", name, f"new/{name}"], env=env, cwd=tmp_path)

        def ended_or_hangs():
            hooks = [p for p in pods_of(name) if "job-name" in p["metadata"]["labels"]]
            if upgrade.poll() is None and not any(map(is_denied, hooks)):
                raise NotYet
            return {each["metadata"]["labels"]["app"] for each in filter(is_denied, hooks)}

        try:
            if stuck := wait_for("helm", ended_or_hangs, timeout=180):
                return stuck
        finally:
            upgrade.kill()
        assert upgrade.wait() == 0
        earlier = {each["metadata"]["uid"] for each in pods_of(name)}
        wanted = {f"{name}-api", *denied_in(name)}
        sandbox.kubectl("delete", "pods", "--wait=false", f"-lapp in ({','.join(wanted)})")

        def decided():
            live = (cluster.api.get("apps/v1", "Deployment", e, sandbox.namespace) for e in wanted)
            current = (p for each in live for p in rollout(cluster.api, cluster.watch, each).pods)
            new = [each for each in current if each["metadata"]["uid"] not in earlier]
            new = [p for p in new if is_denied(p) or p["status"]["phase"] == "Running"]
            if wanted - {each["metadata"]["labels"]["app"] for each in new}:
                raise NotYet
            return {each["metadata"]["labels"]["app"] for each in filter(is_denied, new)}

        return wait_for("the new pods", decided, timeout=180)

    with ThreadPoolExecutor(4) as pool:
        real = dict(zip(table, pool.map(denied_after_the_upgrade, table), strict=True))

    assert real == {name: denied_in(name) for name in table}
