"""The fixed sentences of an audit's findings."""

from kindpull._audit.verdicts import Reason
from kindpull._config.codes import Code
from kindpull._host.policy import Policy

WHEN_IT_BREAKS = {
    Policy.NEVER_VERIFY_PRELOADED_IMAGES: (
        "An upgrade in place spares it. It breaks on the first new node, or with the next tag."
    ),
    Policy.ALWAYS_VERIFY: "It breaks when a container first starts after the upgrade.",
    Policy.NEVER_VERIFY_ALLOWLISTED_IMAGES: (
        "It breaks when a container first starts after the upgrade, unless its image is on the "
        "allowlist and on the node."
    ),
    **dict.fromkeys(
        (Policy.NEVER_VERIFY, Policy.OFF),
        "This policy spares it. It breaks on any node that lacks the image.",
    ),
}
RESTART = "Restart the workload, so that its pods are made again."
MESSAGE_AND_FIX = {
    Reason.NO_REPLY: (
        "Its registry was asked, and gave no clear answer.",
        "Audit again when the registry answers, or leave --online out.",
    ),
    Reason.MAYBE_PRIVATE: (
        "It has no usable secret for an image that may be private.",
        "Name your private registries with --private, and none that matches no image. Or name "
        "this image with --public or --node-credentials.",
    ),
    Reason.NO_POD_HAS_SECRET: (
        "No pod has a secret for its image. It may be public, or the nodes may have a login.",
        "If the nodes have one, pass --node-credentials. If it is public, pass --public, or name "
        "your private registries with --private. Otherwise give the pod a pull secret.",
    ),
    Reason.NODE_MAY_HAVE_LOGIN: (
        "Pods with no login run images from its registry, so the nodes may have one, as on k3s, "
        "OpenShift or a managed cluster.",
        "If they have one, pass --node-credentials. Otherwise give the pod a pull secret.",
    ),
    Reason.SECRET_UNPROVEN: (
        "Its secret was not read, and no pod shows that it has a login for this registry.",
        "Check the secret's name. Pass --read-secrets, or add the Secrets to the dump.",
    ),
    Reason.NEXT_POD_UNKNOWN: (
        "Its pods have a secret that neither their template nor their ServiceAccount gives. "
        "Unless a webhook adds it, the next pod lacks it.",
        "List the secret in the template or the account. If a webhook adds it, pass --ignore "
        f"{Code.STALE_AFTER_ROTATION}, and if the image needs none, --public.",
    ),
    Reason.OTHER_PULL_ERROR: (
        "It cannot pull now, and neither its status nor an event shows a refusal.",
        "See why with `kubectl describe pod`, and audit again once it pulls.",
    ),
    Reason.DELETED_POD_REFUSED: (
        "An event shows that the registry refused one of its pods, which is gone.",
        "Check its login. If you have mended it since, audit again when the event has expired.",
    ),
    Reason.MAYBE_NOT_PRELOADED: (
        "Its pull policy is Never. That is fine if the image was preloaded, but a pod that was "
        "not seen may have pulled it.",
        "Use IfNotPresent with a secret, or audit all namespaces while that pod runs.",
    ),
    Reason.NEEDS_PULL_RECORD: (
        "Its pull policy is Never, so it starts only once another pod has pulled the image since "
        "the upgrade.",
        "Use IfNotPresent, or a policy that spares preloaded images.",
    ),
    Reason.CREDENTIALS_MAY_DIFFER: (
        "Its pull policy is Never, so it needs the very login that pulled the image.",
        "Pass --read-secrets to compare the two, or use IfNotPresent.",
    ),
    Reason.NO_SERVICE_ACCOUNT: (
        "Its template lists no secret, and its ServiceAccount was not found.",
        "Create that account, or add ServiceAccounts to the dump.",
    ),
    Reason.OUTDATED_SECRETS: (
        "Its pods hold other pull secrets than their template and ServiceAccount now give.",
        f"{RESTART} Do that before the old secret is revoked.",
    ),
}
