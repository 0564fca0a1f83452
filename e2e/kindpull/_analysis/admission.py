"""What the API server's ServiceAccount admission makes of a new pod."""

from kindpull._analysis.diagnosis import AdmittedPod
from kindpull._analysis.outcomes import Obstacle
from kindpull._objects.pods import PodIdentity, secret_names
from kindpull._objects.trees import Tree, text

_ENFORCES = "kubernetes.io/enforce-mountable-secrets"
_TRUE_TO_GO = ("1", "t", "T", "true", "True", "TRUE")


def admit(identity: PodIdentity, account: Tree | None) -> AdmittedPod | Obstacle:
    """An account lends its pull secrets only to a pod that lists none at all."""
    if account is None:
        return Obstacle.ABSENT_ACCOUNT
    lent = secret_names(account)
    enforces = text(account, "metadata", "annotations", _ENFORCES) in _TRUE_TO_GO
    if enforces and set(identity.secrets) - set(lent):
        return Obstacle.UNLISTED_SECRET
    return AdmittedPod(identity.account, lent, identity.secrets or lent, not identity.secrets)
