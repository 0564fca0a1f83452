"""The notes that say what an audit assumed, left alone, or could not see."""

from collections.abc import Iterator, Mapping, Sequence

from kindpull._analysis.idle_flags import glob_flags
from kindpull._analysis.notes import Note, Topic
from kindpull._audit.population import Population
from kindpull._audit.privacy import Privacy
from kindpull._audit.prospects import Fate, Forecast, Prospect
from kindpull._config.options import AuditOptions
from kindpull._objects.images import Reference
from kindpull._objects.resources import Ref


def notes_on(
    population: Population,
    forecast: Forecast,
    judged: Mapping[Ref, Sequence[Prospect]],
    options: AuditOptions,
) -> Iterator[Note]:
    prospects = [each for own in judged.values() for each in own if each.diagnosis]
    images = {each.container.image for each in prospects}
    yield from (Note(Topic.NOT_SEEN, each) for each in _not_seen(population, forecast, options))
    yield from (Note(Topic.NODE_CREDENTIALS, glob) for glob in options.node_credentials)
    public = (each for each in images if forecast.privacy.of(each) is Privacy.PUBLIC)
    if hosts := sorted({Reference.parse(each).host for each in public}):
        yield Note(Topic.NO_SIGN_OF_A_LOGIN, ", ".join(hosts))
    if population.static_pods:
        yield Note(Topic.LEFT_ALONE, f"static pods: {population.static_pods}")
    preloaded = {each.container.image for each in prospects if each.fate is Fate.PRELOADED}
    yield from (Note(Topic.LEFT_ALONE, f"{each}, which is preloaded") for each in sorted(preloaded))
    flags = glob_flags(images, options.public, options.private, options.node_credentials)
    yield from (note for note, is_used in flags.items() if not is_used)


def _not_seen(population: Population, forecast: Forecast, options: AuditOptions) -> Iterator[str]:
    named = (each for each in population.named_secrets() if options.covers(each.namespace))
    if count := sum(forecast.logins.is_unread(each.namespace, each.name) for each in named):
        remedy = "Add them to the dump" if options.dumps else "Pass --read-secrets"
        yield (
            f"Pull secrets: {count}. Each is taken to exist and to suit every registry, unless the "
            f"kubelet has complained. {remedy} to be sure."
        )
    if population.is_narrowed:
        yield "Other namespaces, whose secrets might show that an image is private."
    if options.dumps:
        kinds = {
            "Pods, so only templates were judged.": population.groups or population.static_pods,
            "Deployments, CronJobs or the like, so one with no pod is missed.": population.owners,
            "ServiceAccounts, so a change in what they lend is missed.": population.accounts,
        }
        yield from (f"The dump has no {what}" for what, found in kinds.items() if not found)
