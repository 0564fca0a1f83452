"""What the ConfigMaps of Tekton and Argo Workflows give a pod."""

import pytest
import yaml

from support.checking import predict
from support.gitops import kustomization, repository
from support.objects import IMAGE, account, login, named, resource, secret, stream, write_files

PULL = {"imagePullSecrets": named("pull")}
OTHER = {"imagePullSecrets": named("other")}
GIVEN = [
    secret("pull", namespace="ci"),
    secret("other", {"a.example": login()}, namespace="ci"),
    account("builder", "pull", namespace="ci"),
    account("bare", namespace="ci"),
]
TASK = {"steps": [{"name": "a", "image": IMAGE}]}


def tekton(template=None, account=None, namespace="tekton-pipelines", name="config-defaults"):
    data = {"_example": "default-service-account: builder\n", "broken": "a: ["}
    data |= {"default-pod-template": yaml.safe_dump(template)} if template else {}
    data |= {"default-service-account": account} if account else {}
    return resource("v1", "ConfigMap", name, namespace, data=data)


def argo(namespace="argo", *, is_one_key=False, **spec):
    key, value = "workflowDefaults", {"spec": spec}
    data = {"config": yaml.safe_dump({key: value})} if is_one_key else {key: yaml.safe_dump(value)}
    return resource("v1", "ConfigMap", "my-workflow-controller-configmap", namespace, data=data)


def task_run(**spec):
    return resource("tekton.dev/v1", "TaskRun", "run", "ci", spec={"taskSpec": TASK, **spec})


def pipeline_run():
    spec = {"pipelineSpec": {"tasks": [{"name": "a", "taskSpec": TASK}]}}
    return resource("tekton.dev/v1", "PipelineRun", "run", "ci", spec=spec)


def workflow(**spec):
    spec["templates"] = [{"name": "a", "container": {"image": IMAGE}}]
    return resource("argoproj.io/v1alpha1", "Workflow", "run", "ci", spec=spec)


@pytest.mark.parametrize(
    ("objects", "status"),
    [
        ([tekton(PULL), task_run()], "ok"),
        ([tekton(PULL), pipeline_run()], "ok"),
        ([tekton(account="builder"), task_run()], "ok"),
        ([tekton(PULL), tekton(namespace="knative-serving"), task_run()], "ok"),
        ([tekton(), task_run()], "denied"),
        ([tekton(PULL, name="unrelated"), task_run()], "denied"),
        ([tekton(PULL), task_run(podTemplate=OTHER)], "denied"),
        ([tekton(account="builder"), task_run(serviceAccountName="bare")], "denied"),
        (
            [tekton(account="bare"), account("default", "pull", namespace="ci"), task_run()],
            "denied",
        ),
        ([tekton(OTHER), task_run()], "not-tested"),
        ([tekton(account="absent"), task_run()], "not-tested"),
        ([tekton(PULL), workflow()], "denied"),
        ([argo(**PULL), workflow()], "ok"),
        ([argo(is_one_key=True, **PULL), workflow(**OTHER)], "ok"),
        ([argo(serviceAccountName="builder"), workflow()], "ok"),
        ([argo(parallelism=2), workflow()], "denied"),
        ([argo(podSpecPatch=yaml.safe_dump(PULL)), workflow()], "not-tested"),
        ([argo(**PULL), argo("second"), workflow()], "not-tested"),
    ],
)
def test_a_pod_is_judged_with_its_controllers_defaults(objects, status):
    assert predict("-", stdin=stream(*GIVEN, *objects)).statuses() == {status}


def test_the_defaults_may_be_in_a_dependency(tmp_path):
    write_files(tmp_path, {"tekton.yaml": stream(tekton(PULL))})

    checked = predict("-", "--with=tekton.yaml", stdin=stream(*GIVEN, task_run()), cwd=tmp_path)

    assert (checked.code, checked.statuses()) == (0, {"ok"})


@pytest.mark.parametrize(
    ("where", "status"), [({}, "ok"), ({"kubeConfig": {"secretRef": {"name": "far"}}}, "denied")]
)
def test_the_defaults_may_be_in_another_release_of_the_cluster(tmp_path, where, status):
    releases = kustomization("apps", "./apps"), kustomization("argo", "./argo", **where)
    files = {
        "cluster/a.yaml": stream(*releases),
        "apps/a.yaml": stream(*GIVEN, workflow()),
        "argo/a.yaml": stream(argo(**PULL)),
    }

    checked = predict("cluster", cwd=write_files(repository(tmp_path), files))

    assert checked.statuses() == {status}
