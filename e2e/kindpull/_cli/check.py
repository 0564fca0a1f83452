"""`kindpull check`. Every `--help` imports this, so the check itself is imported late."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kindpull._host.settings import Settings
    from kindpull._report.model import Report


class _Default(str):
    """It can be told from the same word on the command line."""

    __slots__ = ()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="a chart's folder or .tgz, a manifest, a folder of them, a kustomization, or -; "
        "with none, every [[release]] of kindpull.toml",
    )

    parser.add_argument(
        "--predict",
        action="store_true",
        help="work the verdicts out from the kubelet's rules, with no Docker and no cluster",
    )

    def repeatable(group: argparse._ArgumentGroup, flags: str, metavar: str, purpose: str) -> None:
        group.add_argument(
            *flags.split(), action="append", default=[], metavar=metavar, help=purpose
        )

    helm = parser.add_argument_group("release", "All but the last mean what they mean to Helm.")
    repeatable(helm, "-f --values", "FILE", "a values file")
    repeatable(helm, "--set", "K=V", "a value")
    repeatable(helm, "--set-string", "K=V", "a value that is always a string")
    repeatable(helm, "--set-json", "K=V", "a value in JSON")
    helm.add_argument(
        "-n", "--namespace", default=_Default("default"), help="its namespace (default)"
    )
    helm.add_argument(
        "--release",
        metavar="NAME",
        default=_Default("release"),
        help="its name (release); with no PATH, the one to check",
    )
    helm.add_argument(
        "--explore",
        action="store_true",
        help="also switch on each workload that the values leave off",
    )

    pulls = parser.add_argument_group(
        "secrets and images", "Those that take a value can be repeated."
    )
    repeatable(pulls, "--secret", "[NAMESPACE/]NAME", "a pull secret made by hand (regcred)")
    repeatable(pulls, "--secret-key", "KEY", "a key to set to it (all that the chart has)")
    repeatable(pulls, "--public", "GLOB", "images that need no secret (none)")
    repeatable(pulls, "--private", "GLOB", "the only images that need one (all)")
    repeatable(pulls, "--node-credentials", "GLOB", "images that the nodes have a login for (none)")
    pulls.add_argument(
        "--as-is",
        action="store_true",
        help="set no value, and assume no secret but those of --secret",
    )
    pulls.add_argument(
        "--rotate", action="store_true", help="then rename the secret, upgrade and check again"
    )

    live = parser.add_argument_group("operators", "All but the last two can be repeated.")
    repeatable(live, "--image", "REF[=LOCAL]", "really run REF, from local Docker or an archive")
    repeatable(live, "--apply", "FILE", "objects to add afterwards, such as custom resources")
    repeatable(live, "--with", "PATH", "a dependency: installed first, and not judged")
    live.add_argument("--node-label", action="append", metavar="K=V", help="label the node")
    live.add_argument(
        "--node-resource", action="append", metavar="NAME=N", help="have it claim a device"
    )
    live.add_argument("--node-preset", metavar="NAME", help="a set of both: nvidia-gpu")
    live.add_argument(
        "--operator-wait", metavar="SECONDS", help="how long an operator may stay silent (10)"
    )


def check(arguments: argparse.Namespace, settings: "Settings", report: "Report") -> None:
    from kindpull._check.request import read_request
    from kindpull._check.run import run_check

    run_check(read_request(_noting_what_was_given(arguments), settings, report), report)


def _noting_what_was_given(arguments: argparse.Namespace) -> argparse.Namespace:
    flags = vars(arguments)
    given = {name for name, value in flags.items() if value and not isinstance(value, _Default)}
    plain = {name: str(value) for name, value in flags.items() if isinstance(value, _Default)}
    return argparse.Namespace(**(flags | plain), given=given)
