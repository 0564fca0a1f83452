"""Small pieces of English that several messages share."""

from collections.abc import Iterable

from kindpull._analysis.outcomes import Obstacle, Phase, PullResult
from kindpull._objects.pods import Container

_OBSTACLES = {
    Obstacle.INVALID_IMAGE: "the image name {image!r} is not valid",
    Obstacle.INVALID_POLICY: "the pull policy is not valid",
    Obstacle.INVALID_NAMESPACE: "its namespace's name is not valid",
    Obstacle.MISSHAPEN_SECRETS: "its imagePullSecrets have the wrong shape",
    Obstacle.ABSENT_ACCOUNT: "its ServiceAccount is absent",
    Obstacle.UNLISTED_SECRET: "its ServiceAccount does not allow its secrets",
    Obstacle.POD_REFUSED: "its pod was not admitted: {detail}",
    Obstacle.NEVER_PULLED: "its pull policy is Never, and no other pod is sure to bring the image",
    Obstacle.CONTROLLER_DECIDES: "it is denied as written, and may get secrets from elsewhere",
    Obstacle.MAYBE_PUBLIC: "it has no usable secret, and its image may be public",
    Obstacle.NO_REPLY: "{detail}",
    Obstacle.ACCOUNT_BY_HAND: 'its ServiceAccount "{detail}" is made by hand, with unknown secrets',
    Obstacle.MAYBE_DEPLOYED: "{detail}, which is not followed",
    Obstacle.NEW_BY_HAND: '"{detail}" is made by hand, and the old version did not need it',
    Obstacle.NEAR_NAMES: "{detail} are made by hand, and one of them may be misspelt",
    Obstacle.TWO_REGISTRIES: "{detail}, and its logins cannot be read",
    Obstacle.POLICY: "{detail}",
    Obstacle.VARIABLE: "it depends on {detail}, whose value is unset or encrypted",
    Obstacle.HELD_BACK: "its secret may never come: {detail}",
    Obstacle.CUT_SHORT: "the check ended first",
}


def listing(words: Iterable[str], joiner: str = "and") -> str:
    *others, last = list(dict.fromkeys(words))
    return f"{', '.join(others)} {joiner} {last}" if others else last


def when(phase: Phase) -> str:
    return f" when the {phase.hook} hook runs" if phase.hook else ""


def describe_obstacle(container: Container, pull: PullResult) -> str:
    wording = _OBSTACLES[pull.obstacle] if pull.obstacle else ""
    return wording.format(image=container.image, detail=pull.detail)
