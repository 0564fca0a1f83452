"""What `--with` names: installed before the release, and not judged."""

from collections.abc import Sequence
from dataclasses import replace

from kindpull._analysis.notes import Note, Topic
from kindpull._check.operations import Operations
from kindpull._check.revision import Revision
from kindpull._config.options import Options
from kindpull._executors.steps import (
    After,
    Apply,
    AwaitOperators,
    CreateNamespace,
    CreateSecrets,
    Milestone,
    Plan,
    Probe,
)
from kindpull._objects.pods import TEMPLATE_PATHS, PodTemplate, is_workload
from kindpull._objects.pull_secrets import SecretName
from kindpull._objects.resources import Resource, is_dns_label
from kindpull._objects.trees import with_value

_SECRET = "kindpull-dependency"
"""No pod of the release lists it. Making their images public could hide a denial."""


def install_dependencies(resources: Sequence[Resource], options: Options) -> Plan:
    if not resources:
        return
    yield from (Note(Topic.DEPENDENCY, str(path)) for path in options.dependencies)
    yield from (
        Note(Topic.DEPENDENCY, f"the release {each}") for each in options.needs if options.needed
    )
    yield Milestone("Installing the dependencies")
    running = [r for r in resources if is_workload(r) and options.really_runs(PodTemplate.of(r))]
    namespaces = sorted(filter(is_dns_label, {each.namespace for each in running}))
    yield from map(CreateNamespace, namespaces)
    yield CreateSecrets([SecretName(each, _SECRET) for each in namespaces])
    definitions = [each for each in resources if each.is_a("CustomResourceDefinition")]
    yield Apply(definitions)
    rest = [_with_secret(r) if r in running else r for r in resources if r not in definitions]
    steps = Operations(options.really_runs, has_operators=False).install(Revision(rest, ()))
    yield from (each for each in steps if not isinstance(each, Probe))
    if running:
        yield AwaitOperators(After.DEPENDENCIES)


def _with_secret(workload: Resource) -> Resource:
    field = (*TEMPLATE_PATHS[workload.kind], "spec", "imagePullSecrets")
    return replace(workload, body=with_value(workload.body, field, [{"name": _SECRET}]))
