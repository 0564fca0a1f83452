"""`kindpull completion`."""

import argparse

from argcomplete.shell_integration import shellcode

from kindpull._config.settings import Settings


def completion(arguments: argparse.Namespace, _settings: Settings) -> None:
    print(shellcode(["kindpull"], shell=arguments.shell))
