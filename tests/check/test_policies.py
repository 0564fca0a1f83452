"""Pods are probed as Kyverno's policies leave them, on a cluster that has no Kyverno."""

from support.objects import pod, secret, stream
from support.policies import adds, cluster_policy, generates, mirrors


def test_a_policy_gives_one_pod_its_secret_and_sends_another_to_a_mirror(check):
    clone = generates("given", clone={"namespace": "infra", "name": "pull"})
    objects = [
        secret("pull", namespace="infra"),
        cluster_policy("secrets", adds("pull", "given"), clone),
        cluster_policy("mirror", mirrors("mirror.example", "moved")),
        pod("given", namespace="given"),
        pod("moved", "busybox:1", namespace="moved"),
    ]

    checked = check("-", stdin=stream(*objects))

    assert checked.workloads["Pod/given"]["status"] == "ok"
    assert checked.codes() == {("Pod/moved", "no-pull-secret")}
    assert "ClusterPolicy/secrets: Pod/given lists pull" in checked.notes
    assert "ClusterPolicy/mirror: Pod/moved pulls mirror.example/busybox:1" in checked.notes
