"""Objects made from the templates in `manifests/`. Values go in as data, never as YAML text."""

import copy
import functools
from collections.abc import Iterable

import yaml

from kindpull._host.folders import data_path
from kindpull._kube.api import Object


@functools.cache
def _parsed(name: str) -> Object:
    return dict(yaml.safe_load(data_path(f"manifests/{name}.yaml").read_text()))


def _template(name: str) -> Object:
    return copy.deepcopy(_parsed(name))


def container(
    name: str, image: str, pull_policy: str = "IfNotPresent", *, pull_only: bool = False
) -> Object:
    """With `pull_only` the kubelet decides on the image but starts nothing, which is quicker."""
    basics = {"name": name, "image": image, "imagePullPolicy": pull_policy}
    return basics | (_template("pull-only") if pull_only else {})


def pod(name: str, containers: Iterable[Object], secrets: Iterable[str], **spec: object) -> Object:
    made = _template("pod")
    made["metadata"]["name"] = name
    made["spec"] |= {"containers": list(containers), "imagePullSecrets": named(secrets), **spec}
    return made


def daemon_set(like: Object) -> Object:
    made = _template("daemonset")
    name = made["metadata"]["name"] = like["metadata"]["name"]
    made["spec"]["selector"]["matchLabels"]["app"] = name  # an alias of the pods' labels
    made["spec"]["template"]["spec"] = like["spec"]
    return made


def named(names: Iterable[str]) -> list[Object]:
    return [{"name": name} for name in names]


def merge_patch(old: Object, new: Object) -> Object:
    """The patch from one manifest to the next. It also removes what is no longer written."""
    patch: Object = dict.fromkeys(old) | new
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            patch[key] = merge_patch(old[key], value)
    return patch
