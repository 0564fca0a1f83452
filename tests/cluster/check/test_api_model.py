"""What a prediction assumes of the API server, against a real one."""

import pytest

from kindpull._executors.kind.access_review import AccessReviews
from kindpull._executors.predict.built_in_api import built_in_api
from kindpull._executors.predict.rbac import Rbac
from kindpull._objects.pods import PodTemplate
from kindpull._objects.resources import Origin, Resource, is_built_in
from support.objects import pod, resource

RBAC = "rbac.authorization.k8s.io"


@pytest.fixture(scope="module")
def model(cluster):
    return built_in_api(cluster.minor_version)


@pytest.fixture(scope="module")
def served(cluster):
    groups = cluster.api.request("GET", "/apis").body["groups"]
    versions = [v["groupVersion"] for g in groups if is_built_in(g["name"]) for v in g["versions"]]
    endpoints = (each for version in ("v1", *versions) for each in cluster.api.endpoints(version))
    return {(e.api_version, e.kind): e.namespaced for e in endpoints if "create" in e.verbs}


def test_the_same_kinds_are_served_with_the_same_scope(model, served):
    assert {key: kind.namespaced for key, kind in model.kinds.items()} == served


def test_every_field_of_the_server_is_known_and_takes_what_the_server_takes(cluster, model, served):
    """The client may be the newer of the two, and know more fields."""
    real = cluster.api.request("GET", "/openapi/v2").body["definitions"]
    seen, wrong = set(), set()

    def compare(theirs, ours, where):
        name = theirs.get("$ref", "").rpartition("/")[2]
        if (name, ours.get("$ref")) in seen and "$ref" in ours:
            return
        seen.add((name, ours.get("$ref")))
        theirs, owner = real.get(name, theirs), ours.get("$ref")
        ours = model.schemas.get(owner, ours)
        takes_either = name.endswith(".Quantity") or theirs.get("format") == "int-or-string"
        if "type" in ours and (takes_either or ours["type"] != theirs.get("type")):
            wrong.add(where)
        if "type" not in ours and not takes_either and theirs.get("type", "object") != "object":
            wrong.add(where)
        for key in {"items", "additionalProperties"} & theirs.keys() & ours.keys():
            compare(theirs[key], ours[key], where)
        for key, inner in theirs.get("properties", {}).items() if "type" in ours else ():
            if key in ours["properties"]:
                compare(inner, ours["properties"][key], f"{owner}.{key}")
            else:
                wrong.add(f"{owner}.{key} is unknown")

    for name, schema in real.items():
        for each in schema.get("x-kubernetes-group-version-kind", ()):
            key = f"{each['group']}/{each['version']}".lstrip("/"), each["kind"]
            if key in served:
                compare({"$ref": name}, model.kinds[key].schema, each["kind"])

    assert len(seen) > 300
    assert not wrong, " ".join(sorted(wrong))


def test_each_default_role_gives_the_rights_that_it_really_gives(cluster, model, sandbox):
    roles = cluster.api.items(f"{RBAC}/v1", "ClusterRole", labels="kubernetes.io/bootstrapping")
    names, namespace = [each["metadata"]["name"] for each in roles], sandbox.namespace
    bindings = [
        resource(
            f"{RBAC}/v1",
            "RoleBinding",
            f"b{number}",
            namespace,
            roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
            subjects=[{"kind": "ServiceAccount", "name": f"b{number}"}],
        )
        for number, name in enumerate(names)
    ]
    sandbox.apply(bindings)
    pods = [Resource(pod("p", account=f"b{n}"), Origin(""), namespace) for n in range(len(names))]

    def rights(judge):
        return {n: judge.may_create(PodTemplate.of(p)) for n, p in zip(names, pods, strict=True)}

    real = rights(AccessReviews(cluster.api))

    assert "Deployment" in real["edit"]
    assert rights(Rbac(bindings, model.cluster_roles)) == real
