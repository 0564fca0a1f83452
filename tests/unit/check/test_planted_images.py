"""Wherever an image is planted, a check does not pass without judging it or saying why not."""

import json
import os

import yaml
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from kindpull._objects.known_kinds import known_kinds
from kindpull._objects.trees import walk, with_value
from support.checking import predict
from support.objects import account, deployment, job, pod, pod_spec, resource, stream

GOOD = {"secrets": ["regcred"]}
WORDS = "spec template containers initContainers volumes templates steps data values worker a.yaml"
keys = st.sampled_from([*WORDS.split(), "image", "value", "args"])

images = st.builds(
    "{}/{}{}".format,
    st.sampled_from(["r.example", "localhost:5000", "a.b.example:443"]),
    st.sampled_from(["planted", "team/sub/planted"]),
    st.sampled_from([":1", ":v1.2.3-rc.1", ":latest", f"@sha256:{'ab' * 32}"]),
)
FORMS = [
    lambda image: image,
    lambda image: [image],
    lambda image: {"image": image},
    lambda image: {"name": "SIDECAR", "value": image},
    lambda image: f"--sidecar={image}",
    lambda image: f"#!/bin/sh\nrun '{image}' now\n",
    lambda image: {"name": "extra", "image": {"reference": image}},
    lambda image: {"containers": [{"image": image}]},
    lambda image: {"spec": pod_spec(image, **GOOD)},
    pod_spec,
    lambda image: job("inner", image),
]
ENCODINGS = [lambda tree: tree, json.dumps, yaml.safe_dump]
HOLDERS = [
    deployment("holder", **GOOD),
    job("holder", **GOOD),
    pod("holder", **GOOD),
    account("holder"),
    resource("v1", "ConfigMap", "holder", data={}),
    resource("v1", "Secret", "holder", stringData={}),
    resource("v1", "Service", "holder", annotations={}, spec={"ports": [{"port": 80}]}),
    resource("a.io/v1", "Unknown", "holder", spec={"template": {"spec": pod_spec(**GOOD)}}),
]
WELL_KNOWN = [
    resource(f"{group}/v1".lstrip("/"), kind, "holder", spec={})
    for group, kind in known_kinds()
    if group != "kyverno.io"  # an image in a policy is a pattern, until the policy is run
]


@st.composite
def planted(draw):
    image = draw(images)
    holder = draw(st.sampled_from(HOLDERS) | st.sampled_from(WELL_KNOWN))
    place, node = draw(st.sampled_from([p for p in walk(holder) if isinstance(p[1], dict | list)]))
    path = (*place, len(node) if isinstance(node, list) else draw(keys))
    path += tuple(draw(st.lists(keys | st.just(0), max_size=3)))
    value = draw(st.sampled_from(ENCODINGS))(draw(st.sampled_from(FORMS))(image))
    return image, with_value(holder, path, value)


@seed(int(os.environ.get("KINDPULL_TEST_SEED", "1")))
@settings(
    max_examples=int(os.environ.get("KINDPULL_TEST_PLANTINGS", "100")),
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(planted())
def test_a_planted_image_is_accounted_for(case):
    image, holder = case

    checked = predict("-", stdin=stream(pod("good", **GOOD), holder))

    judged = {c["image"]: c["status"] for w in checked.report["workloads"] for c in w["containers"]}
    assert checked.code != 0 or judged.get(image) == "ok"
