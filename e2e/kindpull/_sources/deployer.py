"""Where the controller that deploys a release differs from Helm and kubectl."""

from collections.abc import Iterable
from dataclasses import dataclass

from kindpull._charts import argo_cd, hooks
from kindpull._host.errors import UsageError
from kindpull._objects.resources import Resource


@dataclass(frozen=True)
class Deployer:
    is_argo_cd: bool = False
    """It renders every sync as an install, and `lookup` finds nothing."""
    skipped_hooks: frozenset[str] = frozenset()
    """The Helm hook events that it never runs."""
    refuses_sops: bool = False
    held_back: str = ""
    """Why it may never apply the release, so that no other can count on that."""

    def applies(self, resource: Resource) -> bool:
        events = hooks.events(resource)
        is_skipped = bool(events) and self.skipped_hooks.issuperset(events)
        return not is_skipped or (self.is_argo_cd and bool(argo_cd.own_phases(resource)))

    def refusal_of(self, resources: Iterable[Resource]) -> UsageError | None:
        for each in filter(_is_to_be_decrypted, resources if self.refuses_sops else ()):
            return UsageError(
                f"Flux would apply none of it: {each.ref} in {each.origin.label} is encrypted with "
                "SOPS, and the Kustomization has no spec.decryption.",
                "Give the Kustomization decryption: {provider: sops}, and its key.",
            )
        return None


BY_HAND = Deployer()
ARGO_CD = Deployer(
    is_argo_cd=True, skipped_hooks=frozenset(("test", "pre-rollback", "post-rollback"))
)


def _is_to_be_decrypted(resource: Resource) -> bool:
    is_exempt = resource.annotation("kustomize.toolkit.fluxcd.io/decrypt").lower() == "disabled"
    is_encrypted = "sops" in resource.body
    return resource.is_a("Secret") and is_encrypted and not is_exempt
