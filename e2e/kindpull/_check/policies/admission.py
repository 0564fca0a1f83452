"""Gives a release what policies generate, and each of its revisions the pods that they admit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from kindpull._analysis.notes import Note, Topic
from kindpull._analysis.outcomes import Obstacle, Outcome, PodResult, PullResult
from kindpull._charts import argo_cd, hooks
from kindpull._check.policies import mutation
from kindpull._check.policies.engine import Engine, pod_of
from kindpull._check.policies.generation import Generation, Unsure
from kindpull._check.policies.kyverno import Answer
from kindpull._config.options import Options
from kindpull._objects.inventory import Inventory
from kindpull._objects.pods import TEMPLATE_PATHS, PodTemplate, is_workload, secret_names
from kindpull._objects.policies.reading import is_policy, rules_in
from kindpull._objects.policies.rule import NO_SECRET
from kindpull._objects.provided import with_what_controllers_make
from kindpull._objects.pull_secrets import SecretName
from kindpull._objects.resources import Origin, PodChange, Ref, Resource, stub
from kindpull._objects.trees import Tree, with_value
from kindpull._report.model import Status
from kindpull._sources.reading import as_dependency
from kindpull._sources.release import Contents


@dataclass
class Admission:
    """It serves one release, and remembers what Kyverno has answered."""

    options: Options
    of_others: Sequence[Resource] = ()
    """The policies of other releases, and the objects that policies may read."""
    notes: dict[Note, None] = field(default_factory=dict)
    _known: dict[str, dict[str, Answer]] = field(default_factory=dict)
    _unsure: list[Unsure] = field(default_factory=list)
    _account_doubts: dict[tuple[str, str], str] = field(default_factory=dict)

    def supplied(self, contents: Contents) -> Contents:
        """Add what policies generate, and change the accounts that the release does not write."""
        own, given = contents.resources, contents.dependencies
        if not (engine := self._engine(own, given)):
            return contents
        there = {each.ref for each in (*own, *given)}
        defaults = [_default_account(each) for each in engine.namespaces if each != "default"]
        defaults = [each for each in defaults if each.ref not in there]
        generation = Generation(engine, contents.inventory, [*self.of_others, *given, *own])
        others = [r for r in (*given, *defaults) if r.namespace in engine.namespaces]
        engine.ask(
            generation.requests() + mutation.requests(engine, [*others, *own], contents.inventory)
        )
        generation.run()
        self._unsure = generation.unsure
        made = list({each.ref: each for each in generation.made if each.ref not in there}.values())
        for each in made:
            self._note(each.origin.made_by, f"makes {each.ref} in {each.namespace}")
        changed = self._accounts(mutation.of_objects(engine, others, Inventory(())), {})
        first = [changed[each] for each in defaults if each in changed]
        first += with_what_controllers_make([r for r in made if r.origin.is_dependency], own, given)
        return replace(
            contents,
            manifests=[*contents.manifests, *(r for r in made if not r.origin.is_dependency)],
            dependencies=[*(changed.get(each, each) for each in given), *first],
        )

    def admitted(
        self, own: Sequence[Resource], given: Sequence[Resource], new_names: Mapping[str, str]
    ) -> dict[Resource, Resource]:
        """Return the objects that change. A rotation's `new_names` count in the policies too.

        A hook that runs before the install does not meet the policies that the install brings.
        """
        changed = self._admitted(own, given, new_names)
        early = list(filter(_is_early, own))
        if early and changed and any(is_policy(r) and not _is_early(r) for r in own):
            changed = {key: each for key, each in changed.items() if not _is_early(key)}
            changed |= self._admitted(early, given, new_names)
        return changed

    def of_operand(self, outcome: Outcome, contents: Contents) -> Outcome:
        """An operator makes its pods on a cluster that has no Kyverno."""
        if isinstance(outcome, PodResult) and outcome.template.owner.origin.by_operator:
            template = outcome.template
            engine = self._engine([*contents.resources, template.owner], contents.dependencies)
            bodies = pod_of(template), template.owner.body
            for rule in engine.matching(engine.mutating, *bodies) if engine else ():
                why = f"{rule.policy.ref} may change it, and is not run on what an operator makes"
                unknown = PullResult(Status.NOT_TESTED, obstacle=Obstacle.POLICY, detail=why)
                return replace(outcome, pulls=dict.fromkeys(outcome.pulls, unknown))
        return outcome

    def _engine(self, own: Sequence[Resource], given: Sequence[Resource]) -> Engine | None:
        objects = [*self.of_others, *given, *own]
        if not (rules := rules_in(objects)):
            return None
        namespaces = {each.namespace for each in Inventory(own, given).templates}
        if not namespaces:
            return None
        return Engine(rules, objects, namespaces, self.options.settings, self._known)

    def _admitted(
        self, own: Sequence[Resource], given: Sequence[Resource], new_names: Mapping[str, str]
    ) -> dict[Resource, Resource]:
        if not (engine := self._engine(own, given)):
            return {}
        inventory = Inventory(own, given)
        near = [each for each in own if each.namespace in engine.namespaces]
        effects = mutation.of_objects(engine, near, inventory)
        changed = self._accounts(effects, new_names)
        stored = [replace(r, body=effects[r].body) if r in effects else r for r in own]
        later = {each.id: each for each in Inventory(stored, given).templates}
        written = [each for each in inventory.templates if each.path not in each.owner.admitted]
        objects = [*given, *(changed.get(each, each) for each in own)]
        pods = mutation.of_pods(engine, [later.get(t.id, t) for t in written], objects)
        for template, pod in zip(written, pods, strict=True):
            if first := effects.get(template.owner):
                pod.policies, pod.doubt = first.policies + pod.policies, first.doubt or pod.doubt
            spec = _renamed(pod.body, template.spec, new_names)
            result = replace(template, body=template.body | {"spec": spec})
            owner = changed.get(template.owner, template.owner)
            if doubt := pod.doubt or self._doubt_on_secrets(result, objects):
                changed[template.owner] = _with_change(owner, template, template.spec, doubt)
            elif what := _differences(template, result):
                self._note(_listed(pod.policies), f"{template.name} {what}" * (not new_names))
                changed[template.owner] = _with_change(owner, template, spec)
        return changed

    def _accounts(
        self, effects: Mapping[Resource, mutation.Effect], new_names: Mapping[str, str]
    ) -> dict[Resource, Resource]:
        changed = {}
        for each, effect in ((r, e) for r, e in effects.items() if r.is_a("ServiceAccount")):
            self._account_doubts[each.namespace, each.name] = effect.doubt
            if (names := secret_names(effect.body)) != secret_names(each.body):
                what = f"{each.ref} in {each.namespace} lists {_listed(names)}"
                self._note(_listed(effect.policies), what * (not new_names))
                changed[each] = replace(each, body=_renamed(effect.body, each.body, new_names))
        return changed

    def _doubt_on_secrets(self, pod: PodTemplate, objects: Sequence[Resource]) -> str:
        if not pod.identity.secrets and (doubt := self._account_doubts.get(pod.runs_as)):
            return doubt
        if not self._unsure:
            return ""
        names = pod.identity.secrets or mutation.lent_by(objects).get(pod.runs_as) or [NO_SECRET]
        there = {SecretName(r.namespace, r.name) for r in objects if r.is_a("Secret")}
        absent = {SecretName(pod.namespace, e) for e in names} - there - {*self.options.secrets}
        return next((each.why for each in self._unsure if any(map(each.covers, absent))), "")

    def _note(self, policies: str, what: str) -> None:
        if what:
            self.notes[Note(Topic.POLICY, f"{policies}: {what}")] = None


def _default_account(namespace: str) -> Resource:
    body = stub("v1", "ServiceAccount", "default", namespace)
    return as_dependency(Resource(body, Origin("Kubernetes"), namespace))


def _is_early(resource: Resource) -> bool:
    return "pre-install" in hooks.events(resource) or "PreSync" in argo_cd.own_phases(resource)


def _renamed(holder: Tree, written: Tree, new_names: Mapping[str, str]) -> Tree:
    """Rename the secrets that a policy has added."""
    names, own = secret_names(holder), secret_names(written)
    new = tuple(each if each in own else new_names.get(each, each) for each in names)
    return holder if new == names else holder | {"imagePullSecrets": [{"name": e} for e in new]}


def _differences(written: PodTemplate, result: PodTemplate) -> str:
    before, after = written.identity, result.identity
    old = {each.image for each in written.containers}
    new = [each.image for each in result.containers if each.image not in old]
    found = [f"pulls {_listed(new)}"] * bool(new)
    found += ["loses a container"] * (len(result.containers) < len(written.containers))
    found += [f"lists {_listed(after.secrets)}"] * (after.secrets != before.secrets)
    found += [f"runs as {after.account}"] * (after.account != before.account)
    return " and ".join(found)


def _with_change(owner: Resource, template: PodTemplate, spec: Tree, doubt: str = "") -> Resource:
    """A workload is changed itself, since it may really run."""
    change = PodChange(spec, tuple(each.image for each in template.containers), doubt)
    body = owner.body
    if is_workload(owner) and not doubt:
        body = with_value(body, (*TEMPLATE_PATHS[owner.kind], "spec"), spec)
    return replace(owner, body=body, admitted={**owner.admitted, template.path: change})


def _listed(names: Iterable[str | Ref]) -> str:
    return ", ".join(dict.fromkeys(map(str, names))) or "no secret"
