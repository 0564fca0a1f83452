"""Knows the pull secret that OpenShift gives every ServiceAccount, by its name."""

import re

INTERNAL_REGISTRY = "image-registry.openshift-image-registry.svc:5000"

_INTERNAL_HOST = re.compile(
    r"(image-registry\.openshift-image-registry|docker-registry\.default)\.svc(\.cluster\.local)?"
    r"(:\d+)?|[\w-]+-openshift-image-registry\..+|172\.30\.\d+\.\d+:5000"
)
"""These are the registry's Service, its routes, and its address in the default service network."""
_GENERATED = re.compile(r".+-dockercfg-[b-df-hj-np-tv-xz24-9]{5}")


def is_account_secret(name: str, account: str) -> bool:
    """A long account's name is cut short in its secret's, so the generated ending counts too."""
    return name.startswith(f"{account}-dockercfg-") or bool(_GENERATED.fullmatch(name))


def is_internal_registry(host: str) -> bool:
    return bool(_INTERNAL_HOST.fullmatch(host))
