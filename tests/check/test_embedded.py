"""Pod specs in custom resources and ConfigMaps. Each image's name says what should become of it."""

import json
import re

import pytest
import yaml

from support.objects import account, deployment, job, named, pod, pod_spec, resource, secret, stream

SECRETS = {"imagePullSecrets": named("regcred")}


def ok(name):
    return f"r.example/{name}:1-ok"


def denied(name):
    return f"r.example/{name}:1-denied"


def untested(name):
    return f"r.example/{name}:1-not-tested"


def custom(group, kind, name, labels=None, **spec):
    return resource(f"{group}/v1", kind, name, labels=labels, spec=spec)


def template(image, **fields):
    return {"spec": {"containers": [{"image": image}], **fields}}


def steps(image):
    return {"steps": [{"name": "build", "image": image}]}


def far(body):
    return body | {"metadata": body["metadata"] | {"namespace": "far"}}


def config_map(name, **data):
    return resource("v1", "ConfigMap", name, data=data)


ARGO, TEKTON, STRIMZI = "argoproj.io", "tekton.dev", "kafka.strimzi.io"
KSERVE, TRAINER = "serving.kserve.io", "trainer.kubeflow.org"
POD_SECRETS = {"template": {"pod": SECRETS}}
OBJECTS = [
    account("lender", "regcred"),
    secret("one-registry"),
    custom(ARGO, "Rollout", "misplaced", template=template(denied("rollout")), **SECRETS),
    custom(ARGO, "Rollout", "lent", template=template(ok("lent"), serviceAccountName="lender")),
    custom(ARGO, "Rollout", "lost", template=template(untested("lost"), serviceAccountName="none")),
    custom(ARGO, "Workflow", "top", templates=[{"script": {"image": ok("script")}}], **SECRETS),
    custom(
        ARGO,
        "CronWorkflow",
        "nightly",
        workflowSpec={
            "templates": [
                {"container": {"image": ok("own-account")}, "serviceAccountName": "lender"},
                {"containerSet": {"containers": [{"image": denied("set")}]}},
                {"dag": {"tasks": [{"inline": {"container": {"image": denied("inline")}}}]}},
            ]
        },
    ),
    custom(ARGO, "WorkflowTemplate", "library", templates=[{"container": {"image": ok("called")}}]),
    custom(ARGO, "Workflow", "caller", workflowTemplateRef={"name": "library"}, **SECRETS),
    custom("serving.knative.dev", "Service", "hello", template=template(denied("knative"))),
    custom(
        "serving.kserve.io",
        "InferenceService",
        "model",
        predictor={"model": {"image": ok("model")}, **SECRETS},
        transformer={"containers": [{"image": denied("transformer")}]},
    ),
    custom(
        "ray.io",
        "RayJob",
        "train",
        submitterPodTemplate=template(denied("submitter")),
        rayClusterSpec={
            "autoscalerOptions": {"image": ok("autoscaler")},
            "headGroupSpec": {"template": template(ok("head"), **SECRETS)},
        },
    ),
    *(
        custom(
            "ray.io",
            "RayJob",
            mode.lower(),
            submissionMode=mode,
            rayClusterSpec={"headGroupSpec": {"template": template(image, **SECRETS)}},
        )
        for mode, image in [("K8sJobMode", denied("default-submitter")), ("HTTPMode", ok("http"))]
    ),
    *(
        custom(
            KSERVE,
            "ClusterServingRuntime",
            f"{name}-server",
            supportedModelFormats=[{"name": name}],
            **template(image, **fields)["spec"],
        )
        for name, image, fields in [
            ("merged", ok("runtime"), {}),
            ("far", denied("runtime"), SECRETS),
            ("idle", untested("runtime"), {}),
        ]
    ),
    custom(
        KSERVE,
        "InferenceService",
        "merged",
        predictor={"model": {"runtime": "merged-server"}, **SECRETS},
    ),
    far(
        custom(
            KSERVE,
            "InferenceService",
            "far",
            predictor={"model": {"modelFormat": {"name": "far"}}},
        )
    ),
    custom(
        TRAINER,
        "ClusterTrainingRuntime",
        "torch",
        template={
            "spec": {
                "replicatedJobs": [
                    {"template": {"spec": {"template": template(denied("trainer"), **SECRETS)}}}
                ]
            }
        },
    ),
    far(custom(TRAINER, "TrainJob", "far", runtimeRef={"name": "torch"})),
    custom(
        "sparkoperator.k8s.io",
        "SparkApplication",
        "configured",
        image=untested("spark"),
        sparkConf={"spark.kubernetes.container.image.pullSecrets": "regcred"},
        driver={"cores": 1},
    ),
    custom(TEKTON, "TaskRun", "alone", taskRef={"name": "absent"}),
    custom(
        "kubeflow.org",
        "PyTorchJob",
        "torch",
        pytorchReplicaSpecs={
            "Master": {"template": template(ok("master"), **SECRETS)},
            "Worker": {"template": template(denied("worker"))},
        },
    ),
    custom(
        "sparkoperator.k8s.io",
        "SparkApplication",
        "pi",
        image=ok("spark"),
        imagePullSecrets=["one-registry"],
        driver={"cores": 1},
        executor={"image": "other.example/executor:1-denied"},
    ),
    custom(TEKTON, "Task", "alone", **steps(untested("task"))),
    custom(TEKTON, "Task", "used", **steps(ok("task"))),
    custom(TEKTON, "TaskRun", "run", taskRef={"name": "used"}, podTemplate=SECRETS),
    custom(
        TEKTON,
        "Pipeline",
        "two",
        tasks=[
            {"name": "usual", "taskSpec": steps(ok("usual"))},
            {"name": "special", "taskSpec": steps(denied("special"))},
        ],
    ),
    custom(
        TEKTON,
        "PipelineRun",
        "run",
        pipelineRef={"name": "two"},
        taskRunTemplate={"serviceAccountName": "lender"},
        taskRunSpecs=[{"pipelineTaskName": "special", "serviceAccountName": "default"}],
    ),
    custom("keda.sh", "ScaledJob", "queue", jobTargetRef={"template": template(denied("keda"))}),
    custom("monitoring.coreos.com", "Prometheus", "main", image=ok("prometheus"), **SECRETS),
    custom("monitoring.coreos.com", "Alertmanager", "main", image=denied("alertmanager")),
    custom("postgresql.cnpg.io", "Cluster", "db", imageName=denied("postgres")),
    custom(
        "postgresql.cnpg.io", "ImageCatalog", "all", images=[{"major": 17, "image": ok("catalog")}]
    ),
    custom(
        "postgresql.cnpg.io",
        "Cluster",
        "new",
        imageCatalogRef={"name": "all", "major": 17},
        **SECRETS,
    ),
    custom(
        STRIMZI,
        "Kafka",
        "bus",
        kafka={"image": denied("broker"), **POD_SECRETS},
        entityOperator={"userOperator": {"image": ok("users")}, **POD_SECRETS},
    ),
    custom(STRIMZI, "KafkaNodePool", "own", {"strimzi.io/cluster": "bus"}, template={"pod": {}}),
    custom("apps.openshift.io", "DeploymentConfig", "old", template=template(denied("config"))),
    resource(
        "template.openshift.io/v1",
        "Template",
        "app",
        parameters=[{"name": "IMAGE", "value": ok("parameter")}],
        objects=[account("inner", "regcred"), deployment("a", "${IMAGE}", account="inner")],
    ),
    resource("v1", "PodTemplate", "agent", template={"spec": pod_spec(denied("pod-template"))}),
    custom("a.io", "Deep", "maps", teams={"red": [{"pod": template(denied("deep"))["spec"]}]}),
    custom("a.io", "Lending", "above", template=template(untested("above")), **SECRETS),
    config_map(
        "yaml",
        **{
            "pod.yaml": yaml.safe_dump_all(
                [job("a", denied("yaml")), pod("b", ok("yaml"), secrets=["regcred"])]
            )
        },
    ),
    config_map("json", settings=json.dumps({"agents": [template(denied("json"))]})),
    config_map(
        "elsewhere", pod=json.dumps(pod("a", denied("far"), namespace="far", secrets=["regcred"]))
    ),
    deployment(
        "volume",
        ok("mounting"),
        secrets=["one-registry"],
        volumes=[{"name": "data", "image": {"reference": "other.example/volume:1-denied"}}],
    ),
    job(
        "volume",
        ok("mounting"),
        volumes=[{"name": "a", "image": {"reference": ok("a")}}],
        secrets=["regcred"],
    ),
    pod(
        "debugged",
        ok("debugged"),
        secrets=["one-registry"],
        ephemeralContainers=[{"name": "shell", "image": "other.example/shell:1-denied"}],
    ),
    custom(
        "kyverno.io", "ClusterPolicy", "patch", rules=[{"generate": template(untested("patch"))}]
    ),
]
IMAGES = sorted(set(re.findall(r"[\w./-]+:1-[a-z-]+", stream(*OBJECTS))))


@pytest.fixture(scope="module")
def checked(check):
    return check("-", "-n", "embedded", "--secret=regcred", stdin=stream(*OBJECTS))


@pytest.mark.parametrize("image", IMAGES)
def test_each_image_gets_its_verdict(checked, image):
    statuses = {each["image"]: each["status"] for each in checked.report["images"]}

    assert statuses[image] == image.partition(":1-")[2]


def test_only_denials_and_unchecked_images_are_findings(checked):
    unchecked = {name for name, code in checked.codes() if code == "image-not-checked"}

    assert unchecked == {
        "Rollout/lost",
        "Task/alone",
        "Lending/above",
        "ClusterPolicy/patch",
        "ClusterServingRuntime/idle-server",
        "SparkApplication/configured",
    }
    assert {code for _, code in checked.codes()} == {
        "image-not-checked",
        "no-pull-secret",
        "secret-not-found",
        "secret-unusable",
    }


def test_a_pod_spec_is_reported_under_its_owner_with_its_path(checked):
    own = {w["path"]: w["status"] for w in checked.report["workloads"] if w["name"] == "train"}

    assert own == {
        "spec.submitterPodTemplate.spec": "denied",
        "spec.rayClusterSpec.headGroupSpec.template.spec": "ok",
    }
    found = checked.finding("RayJob/train", "no-pull-secret")
    assert (found["path"], "controller may add" in found["message"]) == (max(own), True)


def test_the_fix_names_the_field_that_the_kind_reads(checked):
    fix = checked.finding("CronWorkflow/nightly", "no-pull-secret")["fix"]

    assert fix == "List regcred in spec.workflowSpec.imagePullSecrets."


def test_a_note_names_a_task_that_was_not_given(checked):
    assert "Task/absent, of TaskRun/alone" in checked.notes
