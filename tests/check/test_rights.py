"""Which workloads count as operators, from what their ServiceAccounts may create."""

from support.objects import account, pod, resource, stream

RBAC = "rbac.authorization.k8s.io"


def role(name, verbs, groups, resources, kind="Role", labels=None, **more):
    rules = [{"verbs": verbs, "apiGroups": groups, "resources": resources, **more}]
    return resource(f"{RBAC}/v1", kind, name, labels=labels, rules=rules)


def bound(name, to, kind="Role", subject=None, **spec):
    reference = {"apiGroup": RBAC, "kind": kind, "name": to}
    subjects = [subject or {"kind": "ServiceAccount", "name": name}]
    binding = resource(f"{RBAC}/v1", "RoleBinding", name, roleRef=reference, subjects=subjects)
    return account(name, "regcred"), binding, pod(name, account=name, **spec)


def test_only_a_right_to_create_workloads_makes_an_operator(check):
    as_user = {"kind": "User", "apiGroup": RBAC, "name": "system:serviceaccount:default:as-user"}
    gathering = resource(
        f"{RBAC}/v1",
        "ClusterRole",
        "gathering",
        aggregationRule={"clusterRoleSelectors": [{"matchLabels": {"part": "yes"}}]},
    )
    objects = [
        role("jobs", ["create"], ["batch"], ["jobs"]),
        role("reads", ["get", "patch"], ["*"], ["*"]),
        role("evicts", ["create"], [""], ["pods/eviction"]),
        role("one-name", ["*"], ["apps"], ["deployments"], resourceNames=["a"]),
        role("other-group", ["*"], ["example.com"], ["*"]),
        role("part", ["*"], ["apps"], ["daemonsets"], "ClusterRole", {"part": "yes"}),
        gathering,
        *(
            each
            for name in ("jobs", "reads", "evicts", "one-name", "other-group")
            for each in bound(name, name)
        ),
        *bound("editor", "edit", "ClusterRole"),
        *bound("viewer", "view", "ClusterRole"),
        *bound("gathers", "gathering", "ClusterRole"),
        *bound("as-user", "jobs", subject=as_user),
        *bound("no-token", "jobs", automountServiceAccountToken=False),
        *bound("no-role", "absent"),
    ]

    checked = check("-", stdin=stream(*objects))

    operators = ("jobs", "editor", "gathers", "as-user")
    assert checked.codes() == {(f"Pod/{name}", "operator-not-run") for name in operators}
    assert (
        "may create DaemonSets, and"
        in checked.finding("Pod/gathers", "operator-not-run")["message"]
    )
    assert checked.code == 4
