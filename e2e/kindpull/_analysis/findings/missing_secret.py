"""Says where a secret is, when a pod lists it and does not find it."""

import re

from kindpull._analysis.findings.advice import Advice
from kindpull._analysis.release_secrets import ReleaseSecrets
from kindpull._analysis.secrets import nearly_match
from kindpull._objects.pull_secrets import SecretName


def whereabouts(wanted: SecretName, secrets: ReleaseSecrets) -> Advice | None:
    """Look for that name elsewhere, and then for a name that is nearly the same."""
    graph, name, namespace = secrets.graph, wanted.name, wanted.namespace
    on_the_cluster = graph.pull_secrets_on(secrets.release.cluster)
    by_hand = (*secrets.by_hand, *secrets.known.declared)
    present = [*(SecretName(each.namespace, each.name) for each in on_the_cluster), *by_hand]
    for each in (r for r in on_the_cluster if (r.namespace, r.name) == (namespace, name)):
        return Advice(
            f"{each.origin.label} defines it, but a dependsOn or a wave puts it after this pod.",
            "Deploy the Secret first: turn the dependsOn round, or give it an earlier sync-wave.",
        )
    for near in (e for e in present if e.namespace == namespace and nearly_match(e.name, name)):
        return Advice(
            f'The namespace has "{near.name}", which is nearly the same name.',
            f'List "{near.name}" in its place, or rename that Secret.',
        )
    for made in (e for e in present if e.namespace == namespace and _is_hashed(e.name, name)):
        return Advice(
            f'kustomize has named it "{made.name}", and does not rename it in this place.',
            "Set disableNameSuffixHash: true in the options of its secretGenerator.",
        )
    for other in (each.namespace for each in present if each.name == name):
        return Advice(
            f'It is in "{other}", and a pod in "{namespace}" cannot use it.',
            "Create or copy the secret there too. If users are to do that by hand, add "
            f"--secret {namespace}/{name}.",
        )
    for each in (each for each in graph.pull_secrets if each.name == name):
        return Advice(
            f"{each.origin.label} defines it, but nothing in this input deploys that file here.",
            "If it is meant for this cluster, deploy it, as by listing it in a kustomization. "
            "Otherwise define one for this cluster.",
        )
    for own in (each.name for each in present if each.namespace == namespace):
        return Advice(
            f'The pull secret of that namespace is "{own}".',
            f'List "{own}", or define "{name}" too. If that one is made by hand, pass '
            f"--secret {namespace}/{name}.",
        )
    for each in graph.pull_secrets:
        return Advice(
            f"The input keeps its pull secrets, as in {each.origin.label}, and this is not one.",
            f'Define "{name}" in "{namespace}". If it is made by hand, pass '
            f"--secret {namespace}/{name}.",
        )
    return None


def _is_hashed(made: str, name: str) -> bool:
    return bool(re.fullmatch(rf"{re.escape(name)}-[2456789bcdfghkmt]{{10}}", made))
