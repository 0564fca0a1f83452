"""The command line to AuditOptions."""

import argparse
from pathlib import Path

from kindpull._audit.options import AuditOptions
from kindpull._check.flags import parse_ignore, parse_namespace, parse_path, parse_private
from kindpull._check.release_specs import on_registries, private_in_releases
from kindpull._host.errors import UsageError
from kindpull._host.policy import DEFAULT_POLICY, parse_policy
from kindpull._host.project_files import project_files
from kindpull._objects.node_credentials import parse_match_image


def read_audit_flags(arguments: argparse.Namespace) -> AuditOptions:
    dumps = tuple(dict.fromkeys(map(parse_path, getattr(arguments, "from"))))
    for flag in (
        f for f in ("kubeconfig", "context", "write_baseline") if vars(arguments)[f] == ""
    ):
        raise UsageError(f"--{flag.replace('_', '-')} is empty.", "Is a shell variable unset?")
    if dumps and (arguments.kubeconfig or arguments.context or arguments.read_secrets):
        raise UsageError(
            "--from reads no cluster, so it takes no --kubeconfig, --context or --read-secrets.",
            "Any Secrets in the dump are used.",
        )
    files = project_files(Path.cwd())
    shared = on_registries(files)
    private, public, node_credentials = (
        (*shared.get(key, ()), *getattr(arguments, key.replace("-", "_")))
        for key in ("private", "public", "node-credentials")
    )
    return AuditOptions(
        dumps=dumps,
        kubeconfig=arguments.kubeconfig or "",
        context=arguments.context or "",
        namespaces=tuple(dict.fromkeys(map(parse_namespace, arguments.namespace))),
        read_secrets=arguments.read_secrets,
        policy=parse_policy(arguments.policy) if arguments.policy else DEFAULT_POLICY,
        private=tuple(map(parse_private, private)),
        also_private=tuple(map(parse_private, private_in_releases(files))),
        public=public,
        node_credentials=tuple(
            parse_match_image(e, "--node-credentials") for e in node_credentials
        ),
        ignores=tuple(map(parse_ignore, arguments.ignore)),
        baseline=None if arguments.baseline is None else parse_path(arguments.baseline),
        write_baseline=arguments.write_baseline and Path(arguments.write_baseline),
    )
