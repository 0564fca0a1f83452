"""The steps of `check` before its plan, for tests that look at what those made."""

from dataclasses import replace
from pathlib import Path

from kindpull._analysis.release_secrets import secrets_of
from kindpull._charts.offline import OfflineCluster
from kindpull._check.configuring import configure, require_usable_input
from kindpull._cli.arguments import build_parser
from kindpull._config.project import resolve_check
from kindpull._config.settings import Settings
from kindpull._sources.loading import Loader


def config_of(*words, **settings):
    flags = vars(build_parser().parse_args(["check", *map(str, words)]))
    return resolve_check(flags, Settings(**settings))


def options_of(*words, **settings):
    return config_of(*words, **settings).options


def graph_of(options):
    graph = Loader(Path.cwd(), lambda _: OfflineCluster()).load(options)
    if graph.given.error:
        raise graph.given.error
    return graph


def configured(options):
    """The release, and what its plan is made from."""
    graph = graph_of(options)
    release = replace(graph.given, contents=graph.contents_of(graph.releases[0]))
    secrets = secrets_of(graph, release)
    require_usable_input(release, secrets)
    return release, configure(release, secrets, OfflineCluster()), secrets
