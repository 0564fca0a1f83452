"""`kindpull down`."""

import argparse

from kindpull._cluster import inventory
from kindpull._cluster.lifecycle import all_names, take_down
from kindpull._cluster.state import Home
from kindpull._config.settings import Settings
from kindpull._docker.privileged import remove_probes


def down(arguments: argparse.Namespace, settings: Settings) -> None:
    names = all_names() if arguments.all else [settings.name]
    for name in names:
        if folder := inventory.other_owner(Home(name)):
            print(f"Left the cluster {name!r} alone: it belongs to the kindpull in {folder}.")
        elif take_down(name):
            print(f"Removed the cluster {name!r}.")
        else:
            print(f"kindpull has no cluster named {name!r}.")
    if arguments.all:
        remove_probes()
    if not names:
        print("kindpull has no clusters.")
