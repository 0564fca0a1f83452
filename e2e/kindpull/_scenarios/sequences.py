"""Seeded random histories of pulls, edits, rotations and revocations: model beside kubelet."""

import random
from dataclasses import dataclass, field, replace

from kindpull._analysis.kubelet_rules import CachedImage, PodCredential, Situation, predict
from kindpull._analysis.pull_outcome import PullOutcome
from kindpull._host.policy import DEFAULT_POLICY, Policy
from kindpull._host.waiting import NotYet
from kindpull._kube import templates
from kindpull._kube.api import Object
from kindpull._objects.credentials import Credentials
from kindpull._objects.pull_secrets import DockerAuth, secret_data
from kindpull._pulls.workspace import Workspace
from kindpull._registry.routes import PRIVATE_HOST

_PODS = 6
_IMAGES = 4
_SECRETS = ("a", "b", "c")
_PULL_POLICIES = ("IfNotPresent",) * 4 + ("Never", "Always")
_POLICIES = (
    DEFAULT_POLICY,
    Policy.ALWAYS_VERIFY,
    Policy.NEVER_VERIFY_ALLOWLISTED_IMAGES,
    DEFAULT_POLICY,
    Policy.NEVER_VERIFY,
    Policy.ALWAYS_VERIFY,
    Policy.OFF,
)


def policy_for(seed: int) -> Policy:
    return _POLICIES[(seed - 1) % len(_POLICIES)]


@dataclass
class RandomHistory:
    space: Workspace
    seed: int
    history: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._random = random.Random(self.seed)
        self._logins = [self.space.user(), self.space.user()]
        self._accepted = set(self._logins)
        self._denied: dict[str, list[str]] = {}
        self._secrets: dict[str, tuple[Object, Credentials]] = {}
        registry, blueprint = self.space.cluster.registry, self.space.cluster.blueprint()
        names = (registry.publish(self.space.image_name(), blueprint).name for _ in range(_IMAGES))
        self._images = dict.fromkeys(names, CachedImage())

    def first_disagreement(self) -> str | None:
        for name in _SECRETS:
            self._recreate(name)
        changes = (self._edit, self._edit, self._recreate, self._delete, self._rotate, self._revoke)
        for number in range(_PODS):
            if disagreement := self._pod(f"pod-{number}"):
                return disagreement
            for change in self._random.choices(changes, k=self._random.randint(0, 3)):
                change(self._random.choice(_SECRETS))
        return None

    def _pod(self, name: str) -> str | None:
        secrets = self._random.sample(_SECRETS, self._random.choice((0, 1, 1, 1, 1, 2, 2)))
        policies = {image: self._random.choice(_PULL_POLICIES) for image in self._images}
        containers = [
            templates.container(f"image-{number}", image, policy)
            for number, (image, policy) in enumerate(policies.items())
        ]
        pod = self.space.probe(name, containers, secrets)
        held = [self._secrets[secret] for secret in secrets if secret in self._secrets]
        keys = [PodCredential(secret["metadata"]["uid"], _hash(login)) for secret, login in held]
        self.history.append(f"{name} has the secrets {secrets}")
        for container, (image, policy) in zip(containers, policies.items(), strict=True):
            situation = Situation(policy_for(self.seed), policy, self._images[image], keys)
            expected = predict(situation, public=False, accepted=[*map(_hash, self._accepted)])
            seen = self.space.observer.wait(pod["metadata"]["uid"], container["name"])
            self.history.append(f"  {container['name']}, {policy}: {seen.outcome}")
            if (seen.outcome, seen.asked_registry) != (expected.outcome, expected.asks_registry):
                return f"The model expected '{expected.outcome}'. {expected.rule.says}"
            self._images[image] = expected.image
            if seen.outcome is PullOutcome.DENIED:
                self._denied[pod["metadata"]["uid"]] = secrets
        self.space.cluster.api.delete(pod, grace=1)
        return None

    def _await_departures(self, secret: str) -> None:
        """The kubelet must let go of a denied pod, or it could retry with the changed secret."""
        cluster = self.space.cluster

        def gone() -> None:
            if any(cluster.watch.pod(uid) for uid, held in self._denied.items() if secret in held):
                raise NotYet("one is still terminating")

        cluster.watch.wait("the denied pods to go", gone, timeout=cluster.settings.timeout)

    def _edit(self, name: str) -> None:
        if name in self._secrets:
            self._await_departures(name)
            secret, login = self._secrets[name][0], self._any_login()
            self.space.cluster.api.patch(secret, {"data": secret_data(login, [PRIVATE_HOST])})
            self._secrets[name] = secret, login
            self.history.append(f"edit secret {name} to hold {self._called(login)}")

    def _recreate(self, name: str) -> None:
        self._delete(name)
        self._await_departures(name)
        login = self._any_login()
        self._secrets[name] = self.space.secret(name, login), login
        self.history.append(f"create secret {name} with {self._called(login)}")

    def _delete(self, name: str) -> None:
        if name in self._secrets:
            self.space.cluster.api.delete(self._secrets.pop(name)[0])
            self.history.append(f"delete secret {name}")

    def _rotate(self, _: str) -> None:
        old = self._random.choice(self._logins)
        new = self.space.user(replace(Credentials(), username=old.username))
        self._logins.append(new)
        self._accepted = {each for each in self._accepted if each.username != old.username} | {new}
        self.history.append(
            f"rotate the password of {self._called(old)}, giving {self._called(new)}"
        )

    def _revoke(self, _: str) -> None:
        login = self._random.choice(self._logins)
        self.space.cluster.registry.revoke(login)
        self._accepted.discard(login)
        self.history.append(f"revoke {self._called(login)}")

    def _any_login(self) -> Credentials:
        return self._random.choice(self._logins[-3:])

    def _called(self, login: Credentials) -> str:
        return f"login {self._logins.index(login)}"


def _hash(login: Credentials) -> str:
    return DockerAuth(PRIVATE_HOST, login).hash
