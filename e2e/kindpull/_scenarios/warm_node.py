"""A node that has an image, on which scenarios try pods with a warm and with a cold cache."""

from dataclasses import dataclass
from typing import Self

from kindpull import Credentials, Image, PullSecret, Sandbox, Workload, expect


@dataclass
class WarmNode:
    """A node on which `daemon` runs `image`, pulled with `secret`."""

    sandbox: Sandbox
    image: Image
    secret: PullSecret
    daemon: Workload

    @classmethod
    def start(cls, sandbox: Sandbox, credentials: Credentials | None = None) -> Self:
        image, secret = sandbox.private_image(), sandbox.pull_secret("regcred", credentials)
        daemon = sandbox.daemonset("daemon", image, secrets=[secret])
        expect(daemon).to_be_ready(cached=False)
        return cls(sandbox, image, secret, daemon)

    def try_pods(self, stage: str, *secrets: PullSecret | str) -> tuple[Workload, Workload]:
        """Two new pods with these secrets: one on the cached image, and one on a new image."""
        images = {"warm": self.image, "cold": self.sandbox.private_image()}
        warm, cold = (
            self.sandbox.pod(f"{stage}-{cache}", image, secrets=secrets)
            for cache, image in images.items()
        )
        return warm, cold


def expect_no_failed_pull(warm: Workload, cold: Workload, *, warm_is_cached: bool) -> None:
    expect(warm).to_be_ready(cached=warm_is_cached)
    expect(cold).to_be_ready(cached=False)
    expect(warm).not_to_have_event("Failed")
    expect(cold).not_to_have_event("Failed")


def expect_hidden_by_the_cache(warm: Workload, cold: Workload) -> None:
    expect(warm).to_be_ready(cached=True)
    expect(warm).to_have_event("Pulled", "already present on machine")
    expect(cold).to_be_denied(cached=False)
    expect(cold).to_have_event("Failed", "401 Unauthorized")
