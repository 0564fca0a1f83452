"""`kindpull evict`."""

import argparse
import contextlib

from kindpull._cluster.lifecycle import existing_cluster
from kindpull._config.settings import Settings


def evict(arguments: argparse.Namespace, settings: Settings) -> None:
    image = arguments.image
    with contextlib.closing(existing_cluster(settings)) as cluster:
        holders = [name for name, node in cluster.nodes.items() if node.has_image(image)]
        cluster.evict([image])
    print(f"Removed {image} from {', '.join(holders)}." if holders else f"No node has {image}.")
