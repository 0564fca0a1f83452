"""`kindpull push`."""

import argparse
import contextlib

from kindpull._cluster.lifecycle import existing_cluster
from kindpull._config.settings import Settings
from kindpull._registry.local_images import local_image


def push(arguments: argparse.Namespace, settings: Settings) -> None:
    with (
        contextlib.closing(existing_cluster(settings)) as cluster,
        local_image(arguments.source) as blueprint,
    ):
        image = cluster.registry.publish(arguments.image, blueprint)
    print(f"The cluster's {'public' if image.public else 'private'} registry serves {image}.")
