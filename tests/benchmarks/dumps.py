"""A dump of any size, as kubectl prints one, with pods as bulky as a real cluster's."""

import json

from tests.support.objects import account, resource

_PODS_PER_WORKLOAD = 10
_WORKLOADS_PER_NAMESPACE = 10
_PODS_PER_NODE = 30
_TIME = "2026-01-01T00:00:00Z"
_CONDITIONS = (
    "PodReadyToStartContainers",
    "Initialized",
    "Ready",
    "ContainersReady",
    "PodScheduled",
)
_MOUNT = {"name": "kube-api-access", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}
_SOURCES = [
    {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
    {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    {
        "downwardAPI": {
            "items": [{"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}]
        }
    },
]


def write_dump(path, pods):
    """Each tenth workload has no secret, and shares its image with one that has."""
    with path.open("w") as file:
        file.write('{"apiVersion": "v1", "items": [\n')
        for number, item in enumerate(_objects(pods)):
            file.write(",\n" * bool(number) + json.dumps(item, indent=4))
        file.write('\n], "kind": "List"}\n')


def _objects(pods):
    for number in range(pods // _PODS_PER_WORKLOAD):
        name, namespace = f"app-{number}", f"team-{number // _WORKLOADS_PER_NAMESPACE}"
        spec = _spec(f"r.example/app-{number // 2}:1", has_secret=bool(number % 10))
        labels = {"app.kubernetes.io/name": name, "pod-template-hash": "5d9"}
        body = {"selector": {"matchLabels": labels}, "template": {"spec": spec}}
        if not number % _WORKLOADS_PER_NAMESPACE:
            yield account("default", namespace=namespace)
        yield resource("apps/v1", "Deployment", name, namespace, spec=body)
        replicas = resource("apps/v1", "ReplicaSet", f"{name}-5d9", namespace, spec=body)
        yield _owned(replicas, "Deployment", name)
        for replica in range(_PODS_PER_WORKLOAD):
            node = {"nodeName": f"node-{(number // 2 * 10 + replica) % (pods // _PODS_PER_NODE)}"}
            pod = resource(
                "v1",
                "Pod",
                f"{name}-5d9-{replica}",
                namespace,
                None,
                labels,
                spec=spec | node,
                status=_status(spec),
            )
            yield _owned(pod, "ReplicaSet", f"{name}-5d9")


def _owned(item, kind, name):
    owner = {
        "apiVersion": "apps/v1",
        "kind": kind,
        "name": name,
        "controller": True,
        "uid": "0" * 36,
    }
    item["metadata"] |= {"ownerReferences": [owner], "creationTimestamp": _TIME, "uid": "1" * 36}
    return item


def _spec(image, *, has_secret):
    probe = {"httpGet": {"path": "/healthz", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10}
    container = {
        "name": "main",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "env": [{"name": f"SETTING_{n}", "value": f"value-{n}"} for n in range(8)],
        "ports": [{"containerPort": 8080, "name": "http", "protocol": "TCP"}],
        "resources": {"limits": {"memory": "1Gi"}, "requests": {"cpu": "100m", "memory": "1Gi"}},
        "livenessProbe": probe,
        "readinessProbe": probe,
        "terminationMessagePath": "/dev/termination-log",
        "volumeMounts": [_MOUNT],
    }
    tolerations = [
        {"key": f"node.kubernetes.io/{each}", "operator": "Exists", "effect": "NoExecute"}
        for each in ("not-ready", "unreachable")
    ]
    return {
        "containers": [container],
        "imagePullSecrets": [{"name": "regcred"}] * has_secret,
        "serviceAccountName": "default",
        "dnsPolicy": "ClusterFirst",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "tolerations": tolerations,
        "volumes": [{"name": "kube-api-access", "projected": {"sources": _SOURCES}}],
    }


def _status(spec):
    image = spec["containers"][0]["image"]
    container = {
        "name": "main",
        "image": image,
        "imageID": f"{image.partition(':')[0]}@sha256:{'2' * 64}",
        "containerID": f"containerd://{'3' * 64}",
        "ready": True,
        "restartCount": 0,
        "state": {"running": {"startedAt": _TIME}},
        "volumeMounts": [_MOUNT],
    }
    return {
        "phase": "Running",
        "conditions": [
            {"type": each, "status": "True", "lastTransitionTime": _TIME} for each in _CONDITIONS
        ],
        "containerStatuses": [container],
        "podIPs": [{"ip": "10.0.0.1"}],
        "qosClass": "Burstable",
        "startTime": _TIME,
    }
