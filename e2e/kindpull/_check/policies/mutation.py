"""What policies make of accounts, workloads and pods, in the order in which a cluster asks them.

A workload is admitted first. Its pod is then made from the result, borrows its account's secrets if
it lists none, and is admitted in turn.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from kindpull._check.policies.engine import Engine, as_requested, pod_of, runnable
from kindpull._check.policies.kyverno import Answer
from kindpull._objects.images import parsed
from kindpull._objects.inventory import Inventory
from kindpull._objects.pods import MAKES_PODS_THROUGH, PodTemplate, is_workload, secret_names
from kindpull._objects.policies.rule import Rule
from kindpull._objects.resources import Ref, Resource, stub
from kindpull._objects.trees import Tree, mapping, without


@dataclass
class Effect:
    """What has become of one object, or of the spec of one pod."""

    body: Tree
    policies: list[Ref] = field(default_factory=list)
    doubt: str = ""

    def add(self, answer: Answer, rules: Sequence[Rule], matched: Sequence[Rule]) -> None:
        self.policies += (each.policy.ref for each in rules if each.policy.name in answer.applied)
        erring = [each for each in rules if each.policy.name in answer.errors]
        failures = (answer.failure(r, is_matched=r in matched) for r in (*erring, *rules))
        self.doubt = self.doubt or next(filter(None, failures), "")


def requests(engine: Engine, resources: Sequence[Resource], inventory: Inventory) -> list[Tree]:
    """Return all that the CLI will be asked if no workload or account changes, to ask at once."""
    lent = lent_by(resources)
    pods = (pod_of(each, lent.get(each.runs_as, ())) for each in inventory.templates)
    found = [as_requested(each) for each in _holders(engine, resources, inventory)]
    return [*found, *(each for each in pods if runnable(engine.matching(engine.mutating, each)))]


def of_objects(
    engine: Engine, resources: Sequence[Resource], inventory: Inventory
) -> dict[Resource, Effect]:
    """Admit the accounts, and the objects that hold pod templates."""
    holders, effects = _holders(engine, resources, inventory), {}
    answers = engine.ask(list(map(as_requested, holders)))
    for (each, rules), answer in zip(holders.items(), answers, strict=True):
        effect = effects[each] = Effect(each.body)
        effect.add(answer, rules, engine.matching(rules, as_requested(each)))
        if effect.policies and not effect.doubt:
            effect.body = each.body | without(answer.body, "metadata")
    return effects


def of_pods(
    engine: Engine, templates: Sequence[PodTemplate], accounts: Sequence[Resource]
) -> list[Effect]:
    """Return the spec of each one's pod. Secrets that it only borrows stay with the account."""
    lent = lent_by(accounts)
    pods = [pod_of(each, lent.get(each.runs_as, ())) for each in templates]
    rules = [runnable(engine.matching(engine.mutating, each)) for each in pods]
    answers = iter(engine.ask([pod for pod, own in zip(pods, rules, strict=True) if own]))
    effects = []
    for template, pod, own in zip(templates, pods, rules, strict=True):
        effect = Effect(template.spec, doubt=next(_not_run(engine, template, pod), ""))
        if own:
            effect.add(answer := next(answers), own, own)
            if effect.policies and not effect.doubt:
                effect.body = mapping(answer.body, "spec")
                is_same = secret_names(effect.body) == secret_names(pod["spec"])
                if is_same and not template.identity.secrets:
                    effect.body = without(effect.body, "imagePullSecrets")
        effects.append(effect)
    return effects


def lent_by(resources: Sequence[Resource]) -> dict[tuple[str, str], tuple[str, ...]]:
    accounts = (each for each in resources if each.is_a("ServiceAccount"))
    return {(each.namespace, each.name): secret_names(each.body) for each in accounts}


def _holders(
    engine: Engine, resources: Sequence[Resource], inventory: Inventory
) -> dict[Resource, list[Rule]]:
    """Kyverno applies a rule for Pods to the templates of workloads too."""
    rules = runnable(engine.mutating)
    bodies = {each: [as_requested(each)] for each in resources if each.is_a("ServiceAccount")}
    for each in (each for each in inventory.templates if not each.owner.is_a("Pod")):
        bodies[each.owner] = [as_requested(each.owner), *[pod_of(each)] * is_workload(each.owner)]
    return {each: own for each, one in bodies.items() if (own := engine.matching(rules, *one))}


def _not_run(engine: Engine, template: PodTemplate, pod: Tree) -> Iterator[str]:
    """Yield a doubt for each rule that may reach the pod, and is not run on its way."""
    owner = as_requested(template.owner)
    between = owner | {"kind": MAKES_PODS_THROUGH.get(template.owner.kind, template.owner.kind)}
    account = stub("v1", "ServiceAccount", template.identity.account, template.namespace)
    accounts = [account] * (not template.identity.secrets)
    images = {str(n) for each in template.containers for n in (each.image, parsed(each.image))}
    for rule in engine.mutating:
        if rule.body is None:
            is_named = any(fnmatchcase(each, glob) for each in images for glob in rule.images)
            if is_named and engine.matching([rule], pod, owner, between, *accounts):
                yield rule.doubt
        elif engine.matching([rule], between) and not engine.matching([rule], pod, owner):
            yield replace(rule, obstacle=f"changes the {between['kind']} that it makes").doubt
