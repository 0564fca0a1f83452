"""The command line's shape. This imports nothing heavy, so `--help` and completion are quick."""

import argparse
import re

from kindpull._cli.audit import add_arguments as add_audit_arguments
from kindpull._cli.check import add_arguments as add_check_arguments
from kindpull._host.policy import Policy

_EXIT_CODES = """\
exit codes:
  0 passed   1 failed   2 bad usage or input   3 the environment failed   4 incomplete

A setting comes from its flag, then KINDPULL_<NAME>, then kindpull.toml or [tool.kindpull]."""


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="kindpull",
        description="Find the pods that cannot pull their private images, with a real kubelet.",
        epilog=_examples(
            "kindpull run                 # the built-in scenarios, on a throwaway cluster",
            "kindpull check ./my-chart    # which of my pods would be denied?",
            "kindpull audit               # which pods of my cluster break on 1.35?",
            "kindpull up --scenario cache/daemon-without-secret",
        )
        + f"\n\n{_EXIT_CODES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="print kindpull's version")
    _add_verbose(parser, default=False)
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")

    def command(name: str, summary: str, *examples: str) -> argparse.ArgumentParser:
        added = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=_examples(*(f"kindpull {name} {example}".rstrip() for example in examples)),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        _add_verbose(added, default=argparse.SUPPRESS)  # or it would undo a -v before the command
        return added

    run = command(
        "run",
        "run the built-in scenarios",
        "",
        "-k 'cache or rotation' --keep",
        "--kubernetes 1.35 --shard 1/2 --junit report.xml",
    )
    run.add_argument(
        "-k", dest="expression", metavar="EXPR", default="", help="groups or ids, with and, or, not"
    )
    _add_policy(run, "only the scenarios that run under this policy")
    run.add_argument("--list", action="store_true", help="list the scenarios and run none")
    run.add_argument(
        "--all-cells", action="store_true", help="the whole policy matrix, not a sample"
    )
    run.add_argument("--sequences", type=_count, metavar="N", help="random histories to try (3)")
    run.add_argument(
        "-j", "--jobs", type=_count, default=4, metavar="N", help="scenarios to run at once (4)"
    )

    check = command(
        "check",
        "find the pods in a chart, manifests or operator that cannot pull",
        "./chart -f values.yaml",
        "./chart --predict --explore",
        "--baseline baseline.yaml    # every release of kindpull.toml",
        "manifests/ --secret regcred --public 'docker.io/library/*'",
        "./chart --image example.com/operator:1.0=operator:dev --apply cr.yaml --rotate",
    )
    add_check_arguments(check)

    command("init", "write a kindpull.toml with the releases in this folder", "")

    audit = command(
        "audit",
        "find the pods of your own cluster that will break",
        "--private 'registry.example.com/*'",
        "--context prod --node-credentials '*.dkr.ecr.*.amazonaws.com' --html audit.html",
        "--from dump.json --policy AlwaysVerify",
    )
    _add_policy(audit, "the policy that the kubelets will have, if not their default")
    add_audit_arguments(audit)

    up = command(
        "up",
        "start a cluster and leave it running",
        "--workers 1",
        "--policy AlwaysVerify",
        "--scenario rotation/controller-keeps-a-stale-secret",
    )
    _add_policy(up, "the kubelet's policy; a running cluster switches in place")
    up.add_argument("--workers", metavar="N", help="nodes beside the control plane (0)")
    up.add_argument("--scenario", metavar="ID", help="run a scenario up to its broken state")

    status = command("status", "show a running cluster and how to use it", "", "--json -")
    status.add_argument("--json", metavar="FILE", help="write it as JSON; - is standard output")

    explain = command(
        "explain",
        "say why a pod could or could not use its images",
        "-n gpu daemon-x7k2p",
        "ds/daemon",
    )
    explain.add_argument("pod", metavar="POD", help="its name, or a workload as KIND/NAME")
    explain.add_argument("-n", "--namespace", help="needed only if several have such a pod")

    down = command("down", "remove a cluster", "", "--all")
    down.add_argument("--all", action="store_true", help="every cluster that kindpull made")

    doctor = command("doctor", "check that this machine can run a cluster", "")
    _add_images(doctor)

    completion = command("completion", "print a shell completion script", "bash >> ~/.bashrc")
    completion.add_argument("shell", choices=("bash", "zsh", "fish"))

    for each in (run, check, up):
        _add_cluster(each, keep=each is not up)
    for each in (run, check):
        each.add_argument(
            "--shard", type=_shard, default=(1, 1), metavar="I/N", help="the I-th of N parts"
        )
    for each in (check, audit):
        _add_known_findings(each)
    for each in (run, check, audit):
        _add_reports(each)
    for each in (status, explain, down):
        _add_name(each)
    return parser


def _examples(*lines: str) -> str:
    return "\n  ".join(["examples:", *lines])


def _add_verbose(parser: argparse.ArgumentParser, default: object) -> None:
    purpose = "log each command, request and step"
    parser.add_argument("-v", "--verbose", action="store_true", default=default, help=purpose)


def _add_policy(parser: argparse.ArgumentParser, purpose: str) -> None:
    action = parser.add_argument("--policy", help=f"{purpose}: {', '.join(Policy)}")
    action.completer = lambda **_: list(map(str, Policy))  # type: ignore[attr-defined]


def _add_name(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--name", help="the cluster's name (kindpull)")


def _add_images(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--images",
        metavar="auto|pull|build",
        help="pull the official images or build from packages",
    )


def _add_cluster(parser: argparse.ArgumentParser, *, keep: bool) -> None:
    group = parser.add_argument_group("cluster")
    _add_name(group)
    group.add_argument("--kubernetes", metavar="VERSION", help="1.33 or later")
    group.add_argument("--node-image", metavar="IMAGE", help="any kind node image")
    group.add_argument(
        "--node-binaries", metavar="DIR", help="a kubelet, and more, to lay over the node image"
    )
    _add_images(group)
    group.add_argument(
        "--timeout", metavar="SECONDS", help="the limit on each wait for a pod (120)"
    )
    if keep:
        group.add_argument("--keep", action="store_true", default=None, help="leave it running")


def _add_known_findings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("known findings")
    group.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="CODE[:[NAMESPACE/]KIND/NAME]",
        help="accept one",
    )
    group.add_argument("--baseline", metavar="FILE", help="accept those in this file")
    group.add_argument("--write-baseline", metavar="FILE", help="accept all, and list them there")


def _add_reports(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reports", "A FILE of - is standard output.")
    for name in ("json", "junit", "html"):
        group.add_argument(f"--{name}", metavar="FILE")
    group.add_argument("--artifacts", metavar="DIR", help="keep the evidence for each failure")


def _shard(text: str) -> tuple[int, int]:
    if (found := re.fullmatch(r"([0-9]+)/([0-9]+)", text)) and 1 <= int(found[1]) <= int(found[2]):
        return int(found[1]), int(found[2])
    raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N, such as 1/3")


def _count(text: str) -> int:
    if re.fullmatch(r"[1-9][0-9]{0,3}", text):
        return int(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to 9999")
