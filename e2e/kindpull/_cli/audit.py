"""`kindpull audit`. Every `--help` imports this, so the audit itself is imported late."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kindpull._host.settings import Settings
    from kindpull._report.model import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_argument_group("cluster", "It is only read.")
    source.add_argument("--kubeconfig", metavar="FILE", help="as for kubectl")
    source.add_argument("--context", metavar="NAME", help="as for kubectl")
    source.add_argument(
        "--from",
        action="extend",
        nargs="+",
        default=[],
        metavar="FILE",
        help="a dump from `kubectl get`, or -, in place of a cluster",
    )
    source.add_argument("-n", "--namespace", action="append", default=[], help="only these (all)")
    source.add_argument(
        "--read-secrets", action="store_true", help="also get the pull secrets that pods name"
    )
    source.add_argument("--timeout", metavar="SECONDS", help="the limit on each request (120)")
    images = parser.add_argument_group("images", "These can be repeated.")
    for flag, purpose in {
        "--private": "the images that need a secret (those that the cluster shows to)",
        "--public": "images that need none",
        "--node-credentials": "images that the nodes have a login for",
    }.items():
        images.add_argument(flag, action="append", default=[], metavar="GLOB", help=purpose)


def audit(arguments: argparse.Namespace, settings: "Settings", report: "Report") -> None:
    from kindpull._audit.flags import read_audit_flags
    from kindpull._audit.run import run_audit

    options = read_audit_flags(arguments)
    report.reproduce = options.command_line()
    run_audit(options, settings.timeout, report)
