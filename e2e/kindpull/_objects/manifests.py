"""Documents to Kubernetes objects that are fit to be created."""

import bisect
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._objects.pods import PodTemplate, is_made_by_a_workload, is_workload
from kindpull._objects.resources import Origin, Ref, Resource
from kindpull._objects.trees import Tree, dig, mapping, mappings, text, with_value, without

_SET_BY_THE_SERVER = {
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
}
_ANNOTATIONS = ("metadata", "annotations")
_JOB_LABELS = re.compile(r"(batch\.kubernetes\.io/)?(controller-uid|job-name)")


class NotKubernetes(UsageError):
    """Nothing in the file looks like a Kubernetes object."""


def read_objects(
    content: str,
    origin: Origin,
    namespace: str,
    *,
    by_helm: bool = False,
    may_be_stray: bool = False,
) -> list[Resource]:
    """A plain file may be another tool's. What Helm or kustomize rendered never is."""
    found = [
        (body, document.line)
        for document in parse(content, origin.label)
        for body in _items(document.data, by_helm=by_helm)
    ]
    found = [(body, line) for body, line in found if not _is_helms_preamble(body)]
    if may_be_stray and found and not any(_looks_like_an_object(body) for body, _ in found):
        raise NotKubernetes(
            f"{origin.label}, line {found[0][1]}: this is not a Kubernetes object: "
            f"it has no {' and no '.join(_missing(found[0][0]) or ['metadata'])}.",
            "If it is a values file, pass it with -f.",
        )
    templates = _template_comments(content)
    resources = []
    seen: Counter[Ref] = Counter()
    for body, line in found:
        if missing := _missing(body):
            raise UsageError(
                f"{origin.label}, line {line}: this is not a Kubernetes object: "
                f"it has no {' and no '.join(missing)}."
            )
        above = bisect.bisect(templates, line, key=lambda comment: comment[0])
        label = templates[above - 1][1] if above and origin.file is None else origin.label
        ref = Resource(body, origin, namespace).ref
        place = replace(origin, label=label, line=line, occurrence=seen[ref])
        seen[ref] += 1
        resources.append(Resource(body, place, namespace))
    return resources


def _missing(body: Any) -> list[str]:
    return [key for key in ("apiVersion", "kind") if not text(body, key)]


def _is_helms_preamble(body: Any) -> bool:
    """It prints this before the manifests of a chart from an OCI registry."""
    return isinstance(body, dict) and body.keys() <= {"Pulled", "Digest"}


def _looks_like_an_object(body: Any) -> bool:
    """Other tools' files have a `kind` or an `apiVersion` too, and a kubeconfig has both.

    Kubernetes has no kind Config of its own, and a custom resource's API group has a dot.
    """
    if text(body, "kind") == "Config" and "." not in text(body, "apiVersion"):
        return False
    has_content = any(mapping(body, key) for key in ("metadata", "spec"))
    return len(_missing(body)) <= has_content


def _template_comments(content: str) -> list[tuple[int, str]]:
    """The lines at which `helm template` says where its output came from."""
    if "# Source: " not in content:
        return []
    return [
        (number, line.removeprefix("# Source: "))
        for number, line in enumerate(content.split("\n"), 1)
        if line.startswith("# Source: ")
    ]


def _items(data: Any, *, by_helm: bool) -> Iterator[Any]:
    kind = text(data, "kind")
    if isinstance(data, list):
        for item in data:
            yield from _items(item, by_helm=by_helm)
    elif kind == "List" or (kind.endswith("List") and _has_only_items(data)):
        # The items of a typed list, such as a PodList, do not repeat their type.
        implied = {"apiVersion": data.get("apiVersion"), "kind": kind.removesuffix("List")}
        for item in mappings(data, "items") or mappings([data.get("items")]):
            whole = implied | item
            if by_helm or _hook_annotations(data):  # Helm reads the list's, and not its items'
                own = without(mapping(item, *_ANNOTATIONS), *_hook_annotations(item))
                whole = with_value(whole, _ANNOTATIONS, own | _hook_annotations(data))
            yield from _items(whole, by_helm=by_helm)
    elif data not in (None, {}):
        yield data


def _has_only_items(body: Tree) -> bool:
    """A custom kind's name may end in List too."""
    return "items" in body and not text(body, "metadata", "name")


def _hook_annotations(body: Tree) -> Tree:
    annotations = mapping(body, *_ANNOTATIONS).items()
    return {key: value for key, value in annotations if key.startswith("helm.sh/hook")}


def as_first_written(resources: list[Resource]) -> list[Resource]:
    """Undo what a cluster added to objects that were read back with `kubectl get`."""
    present = {each.ref: each for each in resources if is_workload(each)}

    def repeats_its_owner(each: Resource) -> bool:
        references = mappings(each.body, "metadata", "ownerReferences")
        owners = (Ref(text(r, "kind"), each.namespace, text(r, "name")) for r in references)
        return is_made_by_a_workload(each.body) and any(
            _pulls_like(each, present[owner]) for owner in owners if owner in present
        )

    return [
        replace(each, body=_without_server_fields(each))
        for each in resources
        if not (is_workload(each) and repeats_its_owner(each))
    ]


def _pulls_like(made: Resource, owner: Resource) -> bool:
    """A pod may have an injected sidecar, or be older than its owner's secrets."""
    own, usual = PodTemplate.of(made), PodTemplate.of(owner)
    return dig(made.body, "spec", "replicas") == 0 or (
        {each.image for each in own.containers} <= {each.image for each in usual.containers}
        and set(own.identity.secrets) >= set(usual.identity.secrets)
    )


def _without_server_fields(resource: Resource) -> Tree:
    body = without(resource.body, "status")
    metadata = mapping(body, "metadata")
    if not metadata:
        return body
    body["metadata"] = without(metadata, *_SET_BY_THE_SERVER)
    spec = mapping(body, "spec")
    if resource.is_a("Service") and "uid" in metadata and spec.get("clusterIP") != "None":
        body["spec"] = without(spec, "clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy")
    labels = mapping(spec, "template", "metadata", "labels")
    generated = {name for name in labels if _JOB_LABELS.fullmatch(name)}
    if resource.is_a("Job") and any(name.endswith("uid") for name in generated):
        where = ("template", "metadata", "labels")
        body["spec"] = with_value(without(spec, "selector"), where, without(labels, *generated))
    return body
