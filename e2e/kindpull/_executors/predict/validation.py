"""The API server's checks that bear on a pull, and those that charts most often fail.

It has many more. An object that breaks only one of those is predicted to be accepted.
"""

import re
from collections.abc import Iterator

from kindpull._analysis.wording import listing
from kindpull._objects.labels import is_label_value, is_qualified_name, selects
from kindpull._objects.pods import PULL_POLICIES, TEMPLATE_PATHS, PodTemplate, is_workload
from kindpull._objects.pull_secrets import DATA_KEYS, decode_base64, docker_config, secret_content
from kindpull._objects.resources import Resource, is_built_in, is_dns_label, is_dns_subdomain
from kindpull._objects.trees import Tree, dig, format_key, mapping, mappings, text

_DATA_KEY = re.compile(r"(?!\.\.|\.$)[-._a-zA-Z0-9]{1,253}")
_NAMED_BY_LABEL = ("Namespace", "Service", "StatefulSet")
_NAMED_BY_SUBDOMAIN = (*TEMPLATE_PATHS, "Secret", "ServiceAccount", "ConfigMap")
_LONGEST_NAME = {"Job": 63, "CronJob": 52}
_SELECTING = ("Deployment", "DaemonSet", "StatefulSet", "ReplicaSet")


def validation_errors(resource: Resource) -> Iterator[str]:
    """For an object whose fields have the right types."""
    yield from _name(resource)
    yield from _labels(resource.body, "metadata")
    if resource.namespace and not is_dns_label(resource.namespace):
        yield "metadata.namespace: must be a lowercase RFC 1123 label"
    if is_workload(resource):
        yield from _workload(resource)
    elif resource.is_a("Secret"):
        yield from _secret(resource.body)
    elif resource.is_a("CustomResourceDefinition"):
        yield from _definition(resource)
    elif resource.is_a("RoleBinding", "ClusterRoleBinding"):
        yield from _binding(resource)


def _name(resource: Resource) -> Iterator[str]:
    if not resource.name:
        yield "metadata.name: Required value: name or generateName is required"
        return
    name = text(resource.body, "metadata", "name") or f"{resource.name[:47]}x"
    if resource.is_a(*_NAMED_BY_LABEL) and not is_dns_label(name):
        yield "metadata.name: must be a lowercase RFC 1123 label"
    elif resource.is_a(*_NAMED_BY_SUBDOMAIN) or not is_built_in(resource.group):
        if not is_dns_subdomain(name):
            yield "metadata.name: must be a lowercase RFC 1123 subdomain"
        longest = _LONGEST_NAME.get(resource.kind) if is_workload(resource) else None
        if longest and len(name) > longest and not dig(resource.body, "spec", "manualSelector"):
            yield f"metadata.name: must be no more than {longest} characters"


def _labels(holder: Tree, path: str) -> Iterator[str]:
    for key in mapping(holder, "metadata", "labels"):
        if not is_label_value(text(holder, "metadata", "labels", key)):
            yield f"{path}.labels: the value of {key} is not valid for a label"
    for sort in ("labels", "annotations"):
        for key in mapping(holder, "metadata", sort):
            if not is_qualified_name(key.lower() if sort == "annotations" else key):
                yield f"{path}.{sort}: the key {key} is not valid"


def _workload(resource: Resource) -> Iterator[str]:
    template = PodTemplate.of(resource)
    where = format_key((*TEMPLATE_PATHS[resource.kind], "spec"))
    if resource.kind != "Pod":
        yield from _labels(template.body, format_key(TEMPLATE_PATHS[resource.kind]))
    if resource.kind in _SELECTING:
        selector = mapping(resource.body, "spec", "selector")
        if not (selector.get("matchLabels") or selector.get("matchExpressions")):
            yield "spec.selector: Required value"
        elif not selects(selector, mapping(template.body, "metadata", "labels")):
            yield "spec.template.metadata.labels: `selector` does not match template `labels`"
    if resource.kind != "Pod" and template.spec.get("ephemeralContainers"):
        yield f"{where}.ephemeralContainers: Forbidden: not allowed in a pod template"
    policy = text(template.spec, "restartPolicy") or "Always"
    if resource.kind != "Pod" and (policy == "Always") is (resource.kind in ("Job", "CronJob")):
        yield f"{where}.restartPolicy: a {resource.kind} cannot have {policy}"
    yield from (f"{where}.{error}" for error in _containers(template.spec, resource))


def _containers(spec: Tree, resource: Resource) -> Iterator[str]:
    if not spec.get("containers"):
        yield "containers: Required value"
    claims = mappings(resource.body, "spec", "volumeClaimTemplates")
    volumes = {text(each, "name") for each in mappings(spec, "volumes")}
    volumes |= {text(each, "metadata", "name") for each in claims}
    names: set[str] = set()
    for sort in ("containers", "initContainers"):
        for index, each in enumerate(spec.get(sort) or ()):
            where, name = f"{sort}[{index}]", text(each, "name")
            if name in names or not is_dns_label(name):
                yield f"{where}.name: must be a lowercase RFC 1123 label, and unique in its pod"
            names.add(name)
            if not text(each, "image"):
                yield f"{where}.image: Required value"
            if text(each, "imagePullPolicy") not in ("", *PULL_POLICIES):
                yield f"{where}.imagePullPolicy: must be {listing(PULL_POLICIES, 'or')}"
            for number, mount in enumerate(mappings(each, "volumeMounts")):
                if text(mount, "name") not in volumes:
                    yield f"{where}.volumeMounts[{number}].name: Not found"


def _secret(body: Tree) -> Iterator[str]:
    content = secret_content(body)
    for key in content:
        if not _DATA_KEY.fullmatch(key):
            yield "data: a key is not valid"
        elif decode_base64(text(body, "data", key)) is None:
            yield f"data[{key}]: illegal base64 data"
    if needed := DATA_KEYS.get(text(body, "type")):
        try:
            docker_config(content[needed])
        except KeyError:
            yield f"data[{needed}]: Required value"
        except ValueError as error:
            yield f"data[{needed}]: {error}"


def _definition(resource: Resource) -> Iterator[str]:
    spec = mapping(resource.body, "spec")
    if resource.name != f"{text(spec, 'names', 'plural')}.{text(spec, 'group')}":
        yield 'metadata.name: must be spec.names.plural+"."+spec.group'
    if sum(bool(each.get("storage")) for each in mappings(spec, "versions")) != 1:
        yield "spec.versions: must have exactly one version marked as storage version"


def _binding(resource: Resource) -> Iterator[str]:
    for index, each in enumerate(mappings(resource.body, "subjects")):
        is_account = each.get("kind") == "ServiceAccount"
        if is_account and resource.kind == "ClusterRoleBinding" and not each.get("namespace"):
            yield f"subjects[{index}].namespace: Required value"
