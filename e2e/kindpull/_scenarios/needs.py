"""What a scenario may need of a cluster. One that cannot be shown is left out, and named."""

import re
from collections.abc import Callable

from kindpull._analysis.kubelet_rules import records_accounts
from kindpull._cluster import kubelet
from kindpull._cluster.cluster import Cluster


def _has_image_volumes(cluster: Cluster) -> bool:
    runtime = tuple(map(int, re.findall(r"\d+", cluster.facts().runtime)[:2]))
    gates = kubelet.running_settings(cluster.api, cluster.control_plane).get("featureGates", {})
    return runtime >= (2, 1) and gates.get("ImageVolume", cluster.minor_version >= 35)


NEEDS: dict[str, tuple[Callable[[Cluster], bool], str]] = {
    "image-volumes": (_has_image_volumes, "containerd 2.1 and the ImageVolume gate"),
    "account-tokens": (lambda it: records_accounts(it.minor_version), "a kubelet of 1.34 or later"),
}


def lacking(cluster: Cluster, need: str | None) -> str | None:
    if need is None:
        return None
    is_met, what = NEEDS[need]
    return None if is_met(cluster) else what
