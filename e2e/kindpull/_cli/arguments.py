"""The command line's shape. This imports nothing heavy, so `--help` and completion are quick."""

import argparse
import re
from collections.abc import Iterable
from typing import Any

from kindpull._config import parsers
from kindpull._config.option import Option, Repeat, declared
from kindpull._config.options import AuditOptions, Options
from kindpull._config.settings import Settings
from kindpull._host.errors import UsageError
from kindpull._host.policy import Policy

_EXIT_CODES = """\
exit codes:
  0 passed   1 failed   2 bad usage or input   3 the environment failed   4 incomplete

A setting comes from its flag, then KINDPULL_<NAME>, then kindpull.toml or [tool.kindpull]."""
_GROUPS = {
    "release": "Values, the namespace and the name mean what they mean to Helm.",
    "images": "These can be repeated.",
    "reports": "A FILE of - is standard output.",
}


class _Once(argparse.Action):
    """Stores a flag's value, and refuses a second one that would silently replace it."""

    def __call__(
        self, parser: argparse.ArgumentParser, to: argparse.Namespace, value: Any, flag: Any = None
    ) -> None:
        given = vars(to).setdefault("given_once", {})
        if given.setdefault(self.dest, value) != value:
            parser.error(f"{self.option_strings[-1]} takes one value, and is given two")
        setattr(to, self.dest, value)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="kindpull",
        description="Find the pods that cannot pull their private images, with a real kubelet.",
        epilog=_examples(
            "kindpull run                 # the built-in scenarios, on a throwaway cluster",
            "kindpull check . --predict   # can every pod of this repository pull?",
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
        added.register("action", None, _Once)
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
    run.add_argument(
        "--shard", type=_shard, default=(1, 1), metavar="I/N", help="the I-th of N parts"
    )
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
    check.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="a chart or its .tgz, manifests, a kustomization, a helmfile, a repository, or -; "
        "with none, every [[release]] of kindpull.toml",
    )

    command("init", "write a kindpull.toml with the releases in this folder", "")

    command(
        "audit",
        "find the pods of your own cluster that will break",
        "--private 'registry.example.com/*'",
        "--context prod --node-credentials '*.dkr.ecr.*.amazonaws.com' --html audit.html",
        "--from dump.json --policy AlwaysVerify",
    )

    report = command(
        "report",
        "merge the JSON reports of shards, versions and policies",
        "shard-1.json shard-2.json",
        "reports/*/report.json --html nightly.html --junit nightly.xml",
    )
    report.add_argument("files", nargs="+", metavar="FILE", help="what --json wrote, or -")

    up = command(
        "up",
        "start a cluster and leave it running",
        "--workers 1",
        "--policy AlwaysVerify",
        "--scenario rotation/controller-keeps-a-stale-secret",
    )
    up.add_argument("--scenario", metavar="ID", help="run a scenario up to its broken state")

    command("status", "show a running cluster and how to use it", "", "--json -")

    explain = command(
        "explain",
        "say why a pod could or could not use its images",
        "-n gpu daemon-x7k2p",
        "ds/daemon",
    )
    explain.add_argument("pod", metavar="POD", help="its name, or a workload as KIND/NAME")
    explain.add_argument("-n", "--namespace", help="needed only if several have such a pod")

    push = command(
        "push",
        "serve an image of yours to a running cluster, under any name",
        "app:dev registry.example.com/team/app:1",
    )
    push.add_argument("source", metavar="IMAGE", help="in the local Docker engine, or an archive")
    push.add_argument("image", metavar="NAME", help="the name that your pods give")

    evict = command(
        "evict", "remove an image from every node's cache", "registry.example.com/team/app:1"
    )
    evict.add_argument("image", metavar="NAME", help="the name that your pods give")

    down = command("down", "remove a cluster", "", "--all")
    down.add_argument("--all", action="store_true", help="every cluster that kindpull made")

    command("doctor", "check that this machine can run a cluster", "")

    completion = command("completion", "print a shell completion script", "bash >> ~/.bashrc")
    completion.add_argument("shell", choices=("bash", "zsh", "fish"))

    own = {"check": list(declared(Options)), "audit": list(declared(AuditOptions))}
    for name, added in commands.choices.items():
        settings = (each for each in declared(Settings) if name in each.commands)
        _add_options(added, name, [*own.get(name, ()), *settings])
    return parser


def _add_options(parser: argparse.ArgumentParser, command: str, options: Iterable[Option]) -> None:
    groups: dict[str, argparse._ActionsContainer] = {"": parser}
    for each in (each for each in options if each.help):
        if each.group not in groups:
            groups[each.group] = parser.add_argument_group(each.group, _GROUPS.get(each.group))
        how: dict[str, Any] = {"metavar": each.metavar}
        if not each.metavar:
            how = {"action": "store_true", "default": None}
        elif each.takes_several_words:
            how |= {"action": "extend", "nargs": "+"}
        elif each.repeat is not Repeat.NEVER:
            how |= {"action": "append"}
        flags, purpose = filter(None, (each.short, each.flag)), each.commands.get(command)
        action = groups[each.group].add_argument(*flags, help=purpose or each.help, **how)
        if each.key == "policy":
            action.completer = lambda **_: list(map(str, Policy))  # type: ignore[attr-defined]


def _examples(*lines: str) -> str:
    return "\n  ".join(["examples:", *lines])


def _add_verbose(parser: argparse.ArgumentParser, default: object) -> None:
    purpose = "log each command, request and step"
    parser.add_argument("-v", "--verbose", action="store_true", default=default, help=purpose)


def _shard(text: str) -> tuple[int, int]:
    try:
        return parsers.shard(text)
    except UsageError as error:
        raise argparse.ArgumentTypeError(error.cause) from None


def _count(text: str) -> int:
    if re.fullmatch(r"[1-9][0-9]{0,3}", text):
        return int(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to 9999")
