"""What kindpull set, assumed, changed or left out. The report says all of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum


class Topic(Enum):
    """Each value is the sentence that stands above its subjects."""

    PASSED_OVER = "Passed over, because they are hidden folders or hold no Kubernetes object"
    LEFT_OUT = "Not taken as releases"
    DEPENDENCY = "Installed first, and not judged"
    DEPENDENCY_REFUSED = "Objects of a dependency that the API server refuses"
    UPGRADED = "Installed first, and not judged. A new install and the next upgrade were not tried"
    OLD_REFUSED = "Objects of the old version that the API server refuses"
    SAME_VALUES = "The old revision lacks these files, so it was given them as they are now"
    NOT_UPGRADED = "Checked as a new install, because the old version lacks them"
    OTHER_VERSION = "Used in place of the version that was asked for"
    KEYS_SET = "Set in the values of {}"
    ASSUMED = "Taken as made by hand, with a login for every registry. --as-is assumes none"
    ASSUMED_ACCOUNT = "ServiceAccounts that the input never makes, taken as made by hand"
    NODE_CREDENTIALS = "Every node is taken to have a login of its own for"
    NOT_PRIVATE = "Taken as public, because --private does not match them"
    ASKED = "Registries that were asked about their images, with --online"
    NO_REPLY = "Registries that left some image unknown"
    OUT_OF_REACH = "Out of reach from here, so the offline rules judged their images"
    NOT_TRIED = "Taken to exist and to be served, since their logins cannot be read and tried"
    NOT_SEEN = "Not seen"
    TAKEN_AS_PUBLIC = "Images that are taken as public, at"
    LEFT_ALONE = "Left alone"
    MANAGED_SECRET = "Secrets that a controller would make or fill in. Their content is assumed"
    POLICY = "Changed or made by admission policies"
    ARGO_CD = "Applied in Argo CD's phases and waves, because of annotations such as those of"
    GIVEN_CHART = "Taken to mean the chart or folder that was given. Their own values were not used"
    FOLLOWED = "Checked as releases of their own, from this working tree's files of the same path"
    OVERRULED = "Judged by the workloads that their controller really made, and not as written"
    AS_WRITTEN = "Pod specs that were probed as they are written. Their controller may add to them"
    ALSO_PASSED = "Given to a program too, and judged only in the pods that are listed here"
    NOT_GIVEN = "Named and not given, so any pod that these would bring is not checked"
    SWITCHED_OFF = "Not checked, because they are switched off"
    SWITCHED_ON = "Switched on, and checked"
    ONLY_VARIANTS = "Checked only with their variants, because they do not render without one"
    NOT_PREDICTED = "Not run, because this is a prediction"
    LOOKUP = (
        "These charts use `lookup`, which a prediction answers only with the objects that the "
        "check itself has made"
    )
    NO_LOOKUP = "These charts use `lookup`, which finds nothing under Argo CD"
    SKIPPED_HOOK = "Left out, because Argo CD or the HelmRelease never runs these hooks"
    UNDEFINED_NAMESPACE = "Namespaces that the input uses and does not define, taken to exist"
    NO_DEFINITION = "Not validated, because the input has no CustomResourceDefinition for them"
    NO_SERVER = "Left out, because their Service selects nothing that really runs and can answer"
    NO_ANSWER = "Validating webhooks that did not answer"
    CERTIFICATE = "Issued by a throwaway authority, because cert-manager is not running"
    NO_CONVERSION = "Installed without its conversion webhook"
    PINNED_DIGEST = "Probed under a tag, because nothing else can be served under a pinned digest"
    NODES_OWN_IMAGE = "Probed under another tag, because the node itself needs the real image"
    USERS_OWN_IMAGE = (
        "Probed under another tag, because you may have pushed your own under this one"
    )
    NODE_FEATURES = "The node claimed to have"
    WATCHED = "Operators were watched, and what they would do later was not seen"
    NOT_CREATED = "Probed and not created, so what an operator would change in them was not seen"
    IDLE_SETTING = "Not used by this command"
    IDLE_FLAG = "Matched no image"
    IDLE_IGNORE = "Matched no finding"
    IDLE_BASELINE = "In the baseline and no longer found. --write-baseline takes them out"
    BASELINE_WRITTEN = "Wrote the baseline"
    PATCHED = "The patch mends, as predicted on a copy"
    NOT_PATCHED = "Left out of the patch. Declaring a secret with --secret may let it mend more"
    KEPT = "The cluster is kept where {} is denied"


ASK_FOR_ATTENTION = frozenset(
    (
        *(Topic.SWITCHED_OFF, Topic.NOT_PREDICTED, Topic.ONLY_VARIANTS),
        *(Topic.IDLE_SETTING, Topic.IDLE_FLAG, Topic.IDLE_IGNORE),
        *(Topic.IDLE_BASELINE, Topic.BASELINE_WRITTEN, Topic.KEPT),
        *(Topic.PATCHED, Topic.NOT_PATCHED),
        *(Topic.NOT_UPGRADED, Topic.SAME_VALUES, Topic.OTHER_VERSION),
        *(Topic.NO_REPLY, Topic.OUT_OF_REACH),
    )
)
"""The terminal shows these. The others are on method, and go to `-v` and the reports."""
_MOST_SHOWN = 5


@dataclass(frozen=True)
class Note:
    topic: Topic
    subject: str
    about: str = ""
    """Fills the gap in the topic's sentence."""


def notices(notes: Iterable[Note]) -> list[str]:
    """Return the paragraphs that ask for attention, each cut to a few lines."""
    whole = (
        each.split("\n") for each in paragraphs(n for n in notes if n.topic in ASK_FOR_ATTENTION)
    )
    return [
        "\n".join(
            [heading, *lines[:_MOST_SHOWN], *[f"and {left} more, which -v lists"] * (left > 0)]
        )
        for heading, *lines in whole
        for left in [len(lines) - _MOST_SHOWN]
    ]


def paragraphs(notes: Iterable[Note]) -> list[str]:
    """One for each sentence, with each of its subjects once."""
    subjects: dict[str, dict[str, None]] = {}
    for note in sorted(notes, key=lambda note: list(Topic).index(note.topic)):
        subjects.setdefault(note.topic.value.format(note.about), {})[note.subject] = None
    return [f"{sentence}:\n" + "\n".join(listed) for sentence, listed in subjects.items()]
