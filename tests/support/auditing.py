"""Runs `kindpull audit` in this process, and writes objects as a cluster would hold them."""

import hashlib
import json

from support.checking import label, run_command
from support.objects import IMAGE, deployment, job, pod, resource

REFUSED = 'Failed to pull image "{}": failed to authorize: 401 Unauthorized'


def run_audit(*arguments, **options):
    no_docker = {"DOCKER_HOST": "unix:///nowhere"} | options.pop("env", {})
    return run_command("audit", *arguments, env=no_docker, **options)


def dump(*objects):
    return json.dumps({"apiVersion": "v1", "items": objects, "kind": "List"}, indent=4)


def audit(objects, *flags):
    audited = run_audit("--from=-", *flags, stdin=dump(*objects))
    assert audited.code in (0, 1, 4), audited.output
    return audited


def verdicts(audited, namespace=None):
    """A denial is `breaks` if the cache hides it, and else `failing`."""
    denied = {True: "breaks", False: "failing"}
    return {
        label(w): denied[w["masked_by_cache"]] if w["status"] == "denied" else w["status"]
        for w in audited.report["workloads"]
        if namespace in (None, w["namespace"])
    }


def owned(item, owner):
    kind, _, name = owner.partition("/")
    item["metadata"]["ownerReferences"] = [{"kind": kind, "name": name, "controller": True}]
    return item


def pulled(image):
    """The ID that a pod's status gives, which is also a name of the image."""
    return f"{image.partition(':')[0]}@sha256:{hashlib.sha256(image.encode()).hexdigest()}"


def running(name, *images, owner="", node="node-1", waiting=None, image_id=None, **spec):
    """`waiting` is a reason and a message."""
    phase = spec.pop("phase", "Pending" if waiting else "Running")
    made = pod(name, *images, nodeName=node, **spec)
    statuses = [
        {"name": each["name"], "state": {"waiting": {"reason": waiting[0], "message": waiting[1]}}}
        if waiting
        else {"name": each["name"], "imageID": image_id or pulled(each["image"])}
        for each in made["spec"]["containers"]
    ]
    made["metadata"]["uid"] = name
    made["status"] = {"phase": phase, "containerStatuses": statuses}
    return owned(made, owner) if owner else made


def deployed(name, *images, has=None, **spec):
    """A Deployment, its ReplicaSet and a pod, whose own secrets are `has` if they differ."""
    replicas = owned(
        deployment(f"{name}-1", *images, kind="ReplicaSet", **spec), f"Deployment/{name}"
    )
    own = spec if has is None else spec | {"secrets": has}
    live = running(f"{name}-1-a", *images, owner=f"ReplicaSet/{name}-1", **own)
    return [deployment(name, *images, **spec), replicas, live]


def cron_job(name, *images, **spec):
    return resource("batch/v1", "CronJob", name, spec={"jobTemplate": job(name, *images, **spec)})


def warning(message, time="2026-01-01T12:00:00Z"):
    return resource("v1", "Event", "e", type="Warning", message=message, lastTimestamp=time)


def missing(*names, **when):
    said = f"Unable to retrieve some image pull secrets ({', '.join(names)}); attempting to pull"
    return warning(said, **when)


def refusal(pod="gone", image=IMAGE):
    return warning(REFUSED.format(image)) | {"involvedObject": {"kind": "Pod", "name": pod}}
