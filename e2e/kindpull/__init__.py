"""Find the pods that cannot pull their private images, with a real kubelet and a real registry.

The names in `__all__` are the whole public interface; see docs/writing-scenarios.md.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kindpull._host.errors import InfrastructureError, KindpullError, UsageError
    from kindpull._host.policy import Policy
    from kindpull._kube.watch import Event
    from kindpull._objects.credentials import Credentials
    from kindpull._registry.registry import Image
    from kindpull._testing.assertions import Expectation, expect
    from kindpull._testing.handles import ClusterInfo, CustomResource, PullSecret, Workload
    from kindpull._testing.providers import CredentialProvider
    from kindpull._testing.sandbox import Sandbox

__all__ = [
    "ClusterInfo",
    "CredentialProvider",
    "Credentials",
    "CustomResource",
    "Event",
    "Expectation",
    "Image",
    "InfrastructureError",
    "KindpullError",
    "Policy",
    "PullSecret",
    "Sandbox",
    "UsageError",
    "Workload",
    "expect",
]

# Every pytest run imports this package for its plugin, so nothing is loaded until it is used.
_HOMES = {
    "_host.errors": ("InfrastructureError", "KindpullError", "UsageError"),
    "_host.policy": ("Policy",),
    "_kube.watch": ("Event",),
    "_registry.registry": ("Image",),
    "_objects.credentials": ("Credentials",),
    "_testing.assertions": ("Expectation", "expect"),
    "_testing.handles": ("ClusterInfo", "CustomResource", "PullSecret", "Workload"),
    "_testing.providers": ("CredentialProvider",),
    "_testing.sandbox": ("Sandbox",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
