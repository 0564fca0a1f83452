"""Whether a node's cache has been hiding a denial."""

import functools

from kindpull._check.resources import Ref
from kindpull._check.trial.record import Probed, Record
from kindpull._registry.reference import Reference
from kindpull._report.model import Status


def masked_by(denied: Probed, record: Record) -> Ref | None:
    """Another workload that brings a denied image to the node. `Always` never uses the cache."""
    images = {
        _stored(pull.container.image)
        for pull in denied.denied
        if pull.container.pull_policy != "Always"
    }
    bringers = (
        other.workload.ref
        for other in record.probes
        if other.moment.rotated is denied.moment.rotated
        for pull in other.pulls
        if pull.status is Status.OK and _stored(pull.container.image) in images
    )
    return next((ref for ref in bringers if ref != denied.workload.ref), None) if images else None


@functools.cache
def _stored(image: str) -> str:
    return str(Reference.parse(image))
