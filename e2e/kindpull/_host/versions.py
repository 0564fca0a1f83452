"""Kubernetes versions: which are supported, and which are used when none is asked for."""

from kindpull._host.errors import UsageError

DEFAULT_OFFICIAL = "1.35.0"
DEFAULT_BUILT = "1.34.3"


def minor_version(version: str) -> int:
    return int(version.split(".")[1])


def require_supported(version: str) -> None:
    if minor_version(version) < 33:
        raise UsageError(
            f"Kubernetes {version} is too old: its kubelet cannot verify the credentials of "
            "pulled images. KubeletEnsureSecretPulledImages first works in 1.33.",
            "Choose 1.33 or later.",
        )
