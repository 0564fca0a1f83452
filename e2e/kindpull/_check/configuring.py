"""Settles a release's values: the secret's name goes into the keys that should hold it."""

from collections.abc import Sequence
from dataclasses import replace

from kindpull._analysis.release_secrets import ReleaseSecrets
from kindpull._charts import templates
from kindpull._charts.configured import ConfiguredChart
from kindpull._charts.render import Renderer, RenderError, Target
from kindpull._check.revisions import Revisions
from kindpull._host.errors import UsageError
from kindpull._objects.inventory import names_an_image
from kindpull._objects.provided import with_what_controllers_make
from kindpull._objects.resources import Resource
from kindpull._objects.trees import KeyPath, format_key
from kindpull._sources.release import Contents, Release


def require_usable_input(release: Release, secrets: ReleaseSecrets) -> None:
    """Refuse what is sure to give no verdict, before a cluster starts."""
    contents, options = release.contents, release.options
    if release.error:
        raise release.error
    if any(_needs_target(each, contents) for each in contents.charts):
        return
    if not (options.runs_dependencies or options.may_be_empty):
        require_an_image(contents.resources, has_charts=bool(contents.charts))
    if options.secret_keys and contents.charts:
        configure(release, secrets, contents.charts[0].target)


def require_an_image(resources: Sequence[Resource], *, has_charts: bool) -> None:
    if not names_an_image(resources):
        kinds = sorted({each.kind for each in resources})
        raise UsageError(
            "The input has no workload, so there is nothing to check. "
            + (f"It holds only {', '.join(kinds)}." if kinds else "It holds no object at all."),
            "Switch a component on with -f or --set." if has_charts else "",
        )


def configure(release: Release, secrets: ReleaseSecrets, target: Target) -> Revisions:
    contents, options, name = release.contents, release.options, secrets.key_name
    charts = [_as_given(each, contents, target) for each in contents.charts]
    if options.secret_keys and charts:
        charts = [each.with_secret(name, each.keys_among(options.secret_keys)) for each in charts]
        _require_keys_to_work(options.secret_keys, charts)
    elif charts and release.sets_keys:
        unset = [*(r for each in charts for r in _rendered(each)), *contents.manifests]
        unset = with_what_controllers_make([*unset, *contents.applied, *contents.dependencies])
        charts = [
            each.with_secret(name, each.harmless_keys(name, unset))
            if release.sets_keys_of(each.chart.path)
            else each
            for each in charts
        ]
    return Revisions(
        [each.against(target) for each in charts],
        contents.manifests,
        contents.applied,
        secrets.by_hand,
        contents.dependencies,
        release.deployer.is_argo_cd,
    )


def _needs_target(renderer: Renderer, contents: Contents) -> bool:
    return renderer.chart.path not in contents.drafts or templates.asks_the_cluster(renderer.chart)


def _as_given(renderer: Renderer, contents: Contents, target: Target) -> ConfiguredChart:
    """Finding keys takes many renderings, and those with no cluster are much quicker."""
    if _needs_target(renderer, contents):
        renderer = replace(renderer, target=target)
    known = [*contents.resources, *contents.definitions, *contents.dependencies]
    definitions = [each for each in known if each.is_a("CustomResourceDefinition")]
    return ConfiguredChart.as_given(renderer, contents.values, definitions)


def _rendered(chart: ConfiguredChart) -> list[Resource]:
    try:
        return chart.render()
    except RenderError:  # the install will meet it too, and report it
        return []


def _require_keys_to_work(paths: Sequence[KeyPath], charts: Sequence[ConfiguredChart]) -> None:
    reached = {key.path for each in charts for key in each.keys_set}
    if (idle := [path for path in paths if path not in reached]) and all(map(_rendered, charts)):
        known = [format_key(key.path) for each in charts for key in each.all_keys()]
        raise UsageError(
            f"--secret-key {format_key(idle[0])}: setting it gives nothing a pull secret.",
            f"With these values the keys are {', '.join(known)}."
            if known
            else "With these values the chart has no pull-secret key.",
        )
