"""What it means that the API server has no such kind."""

from collections.abc import Collection

from kindpull._analysis.outcomes import Rejection, Undefined
from kindpull._objects.resources import Resource, is_built_in


def unserved(resource: Resource, defined_groups: Collection[str]) -> Rejection | Undefined:
    """It is a fault only in a group that Kubernetes or the input defines."""
    if is_built_in(resource.group) or resource.group in defined_groups:
        message = f"the cluster has no kind {resource.kind} in {resource.api_version}"
        return Rejection(resource, message, is_unserved=True)
    return Undefined(resource)
