"""What the user asked `audit` to do."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from kindpull._analysis.codes import Ignore
from kindpull._host.policy import DEFAULT_POLICY, Policy


@dataclass(frozen=True)
class AuditOptions:
    dumps: tuple[Path, ...] = ()
    kubeconfig: str = ""
    context: str = ""
    namespaces: tuple[str, ...] = ()
    read_secrets: bool = False
    policy: Policy = DEFAULT_POLICY
    private: tuple[str, ...] = ()
    also_private: tuple[str, ...] = ()
    """The releases' own globs. They say nothing of other images, and may be of other clusters."""
    public: tuple[str, ...] = ()
    node_credentials: tuple[str, ...] = ()
    ignores: tuple[Ignore, ...] = ()
    baseline: Path | None = None
    write_baseline: Path | None = None

    def covers(self, namespace: str) -> bool:
        return not self.namespaces or namespace in self.namespaces

    def command_line(self) -> str:
        flags = {
            "--from": self.dumps,
            "--kubeconfig": [self.kubeconfig],
            "--context": [self.context],
            "-n": self.namespaces,
            "--policy": [self.policy] * (self.policy is not DEFAULT_POLICY),
            "--private": self.private,
            "--public": self.public,
            "--node-credentials": self.node_credentials,
            "--ignore": self.ignores,
            "--baseline": [self.baseline],
        }
        words = (str(w) for flag, given in flags.items() for v in given if v for w in (flag, v))
        return shlex.join(["kindpull", "audit", *words, *["--read-secrets"] * self.read_secrets])
