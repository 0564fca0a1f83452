# PYTHON_ARGCOMPLETE_OK
"""The entry point. Nothing heavy is imported until a command is known to need it."""

import os
import sys
from collections.abc import Sequence

from kindpull._cli.arguments import build_parser


def main(words: Sequence[str] | None = None) -> int:
    parser = build_parser()
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(parser)
    arguments, unknown = parser.parse_known_args(words)
    if unknown:  # what follows a misspelt --set may be a password
        shown = (each.partition("=")[0] if each.startswith("-") else "..." for each in unknown)
        parser.error(f"unrecognized arguments: {' '.join(shown)}")
    if arguments.version:
        from importlib.metadata import version

        print(f"kindpull {version('kindpull')}")
        return 0
    if arguments.command is None:
        parser.print_help(sys.stderr)
        return 2

    try:
        from kindpull._cli.dispatch import dispatch
    except KeyboardInterrupt:  # before the signal handlers are in place
        return 130
    return dispatch(arguments)
