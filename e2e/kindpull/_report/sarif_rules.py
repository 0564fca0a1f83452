"""What a reader of code scanning is told about each kind of finding."""

from typing import NamedTuple

from kindpull._config.codes import Code
from kindpull._report.model import Severity


class Rule(NamedTuple):
    usual: Severity
    title: str
    meaning: str
    remedy: str


RULES = {
    Code.NO_PULL_SECRET: Rule(
        Severity.ERROR,
        "A pod has no pull secret",
        "The pod lists no secret, and gets none from its ServiceAccount. A kubelet that verifies "
        "credentials denies it a private image, even one that is already on the node.",
        "Set the key that the message names, or add imagePullSecrets to the pod spec.",
    ),
    Code.SECRET_NOT_FOUND: Rule(
        Severity.ERROR,
        "A pod's pull secret does not exist",
        "A secret that the pod lists is not in its namespace when the pod starts.",
        "Correct the name, or create the secret earlier or in that namespace.",
    ),
    Code.SECRET_UNUSABLE: Rule(
        Severity.ERROR,
        "A pod's pull secret cannot be used",
        "The secret has the wrong type, cannot be parsed, or has no login that the image's "
        "registry takes.",
        "Correct the Secret.",
    ),
    Code.IMAGE_NOT_FOUND: Rule(
        Severity.ERROR,
        "An image does not exist",
        "The registry says that it has no such tag or digest.",
        "Correct the name, or push the image.",
    ),
    Code.STALE_AFTER_ROTATION: Rule(
        Severity.ERROR,
        "A pod is denied after its secret is rotated",
        "The pod pulled before the secrets were rotated, and is denied afterwards.",
        "Take the secret's name from the values. Have the operator update what it made earlier.",
    ),
    Code.NOT_ROTATED: Rule(
        Severity.WARNING,
        "A rotation was not tested",
        "--rotate could not change the login that a pod uses, or no pod uses any.",
        "Put the login in a Secret of the input, or leave the flag out.",
    ),
    Code.UNKNOWN_FIELD: Rule(
        Severity.WARNING,
        "The API server drops a field",
        "The object has a field that its schema lacks. That is an error if the field concerns "
        "pull secrets.",
        "Move or rename the field, or add it to the CRD.",
    ),
    Code.REJECTED: Rule(
        Severity.WARNING,
        "The API server refuses an object",
        "The API server refuses the object or its pods, or no longer serves its version. That is "
        "an error if it bears on a pull.",
        "Follow the server's message.",
    ),
    Code.OPERATOR_NOT_RUN: Rule(
        Severity.WARNING,
        "An operator's pods were not tested",
        "The operator may create pods, and it was not run, crashed, or created nothing.",
        "Run it with --image, and give it its custom resources with --apply.",
    ),
    Code.IMAGE_NOT_CHECKED: Rule(
        Severity.WARNING,
        "An image or a chart was not checked",
        "An image or a chart is named and no pod with it was judged, or its verdict hangs on "
        "something unknown.",
        "Pass the flag that the message names.",
    ),
    Code.NEEDS_CLUSTER: Rule(
        Severity.WARNING,
        "A chart needs a cluster to render",
        "A chart's lookup found nothing, so some of its pods are unknown.",
        "Give values that spare it the lookup.",
    ),
    Code.DANGLING_SECRET: Rule(
        Severity.NOTE,
        "A missing secret is listed",
        "A pod that pulls, or a ServiceAccount, lists a secret that is missing.",
        "Take the name off the list.",
    ),
    Code.PRIORITY_OUTLIER: Rule(
        Severity.WARNING,
        "A DaemonSet has no priority class",
        "A DaemonSet has no priority class, and at least half of the release's have one.",
        "Give it the same class.",
    ),
    Code.NOT_PROPAGATED: Rule(
        Severity.WARNING,
        "An operator does not pass a value on",
        "An operator's pod lacks the pull policy, tolerations or security context that your "
        "values set.",
        "Have the operator pass them on.",
    ),
}
