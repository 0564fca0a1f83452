import yaml

from kindpull._registry.oci import IDLE
from kindpull._testing.stand_in_hooks import with_hooks_that_end
from support.objects import hook, job, stream

STAND_INS = ["docker.io/library/app:latest"]


def test_only_a_hooks_containers_on_a_stand_in_lose_their_program():
    sidecar = {"name": "proxy", "image": "app", "restartPolicy": "Always", "startupProbe": {}}
    migrate = job(
        "migrate", "app", "own", annotations=hook("pre-install"), initContainers=[sidecar]
    )
    for each in migrate["spec"]["template"]["spec"]["containers"]:
        each |= {"command": ["/migrate"], "args": ["--all"]}
    ordinary = stream(job("ordinary", "app", annotations={"about": "helm.sh/hook"}))

    edited = with_hooks_that_end(ordinary + stream(migrate), STAND_INS)

    assert edited.startswith(ordinary)
    spec = list(yaml.safe_load_all(edited))[1]["spec"]["template"]["spec"]
    assert [(each["command"], each.get("args")) for each in spec["containers"]] == [
        (["/bin/sh", "-c", "exit 0"], None),
        (["/migrate"], ["--all"]),
    ]
    assert spec["initContainers"] == [
        {"name": "proxy", "image": "app", "restartPolicy": "Always", "command": list(IDLE)}
    ]
