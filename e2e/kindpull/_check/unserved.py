"""What it means that the API server has no such kind."""

from collections.abc import Collection

from kindpull._analysis.notes import Note, Topic
from kindpull._analysis.outcomes import Rejection
from kindpull._objects.resources import Resource, is_built_in


def unserved(resource: Resource, defined_groups: Collection[str]) -> Rejection | Note:
    """A fault in a group that Kubernetes or the input defines. Any other is another project's."""
    if is_built_in(resource.group) or resource.group in defined_groups:
        message = f"the cluster has no kind {resource.kind} in {resource.api_version}"
        return Rejection(resource, message, is_unserved=True)
    return Note(Topic.NO_DEFINITION, str(resource.ref))
