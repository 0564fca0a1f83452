"""Finds the rules that may change a pull, in the policies of each project that has them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from kindpull._objects.policies import kyverno_rules
from kindpull._objects.policies.rule import (
    ANY_SECRET,
    FIELDS,
    Rule,
    patch_touches_pulls,
    text_touches_pulls,
)
from kindpull._objects.policies.scopes import (
    Filter,
    Scope,
    of_an_admission_policy,
    of_constraints,
    of_gatekeeper,
    words,
)
from kindpull._objects.resources import Ref, Resource
from kindpull._objects.trees import Tree, dig, mapping, mappings, strings, text, walk

_CEL_GROUP = "policies.kyverno.io"
_GROUPS = ("kyverno.io", "gatekeeper.sh", "policies.kubewarden.io", "policy.jspolicy.com")
_NOT_RUN = "may change its images or pull secrets, and only Kyverno's policies are run"
_LIVE_FUNCTION = re.compile(r"\b(Get|GetMetadata|List|Post|Client|ToGVR)\b")
"""All that CEL's http, resource, globalContext and image libraries ask the outside with."""
_LOCATION = re.compile(rf"\.{FIELDS}\b|[cC]ontainers(\[[^]]*\])?$|(^|\.)(spec|template)$")


def is_policy(resource: Resource) -> bool:
    """Tell whether it is a policy of any effect, or an exception to one."""
    is_built_in = resource.is_a("MutatingAdmissionPolicy", "ValidatingAdmissionPolicy")
    return is_built_in or f".{resource.group}".endswith(tuple(f".{each}" for each in _GROUPS))


def may_change_pulls(resource: Resource) -> bool:
    return is_policy(resource) and any(_rules_of(resource, {}))


def may_generate_pods(policy: Resource) -> bool:
    """Tell whether the images that a policy names may be those of objects that it makes."""
    return any("generate" in path for path, _ in walk(policy.body.get("spec")))


def rules_in(resources: Sequence[Resource]) -> list[Rule]:
    """Return them in the order of their policies' names."""
    policies = {(each.group, each.ref): each for each in resources if is_policy(each)}
    config_maps = {each.ref: each for each in resources if policies and each.is_a("ConfigMap")}
    live = (each for each in policies.values() if _is_exception(each) and _live_call(each.body))
    unsure = {name for each in live for name in words(each.body, "spec")}
    return [
        replace(rule, body=None, obstacle="has an exception that needs a live answer")
        if policy.name in unsure
        else rule
        for policy in sorted(policies.values(), key=lambda each: each.name)
        for rule in _rules_of(policy, config_maps)
    ]


def exceptions_in(resources: Sequence[Resource]) -> list[Resource]:
    """Return Kyverno's PolicyExceptions, less those that would ask the outside."""
    return [each for each in resources if _is_exception(each) and not _live_call(each.body)]


def _is_exception(resource: Resource) -> bool:
    return resource.kind == "PolicyException" and resource.group in ("kyverno.io", _CEL_GROUP)


def _live_call(body: Tree) -> str:
    found = (_LIVE_FUNCTION.search(value) for _, value in strings(body.get("spec")))
    return next((each[0] for each in found if each), "")


def _rules_of(policy: Resource, config_maps: Mapping[Ref, Resource]) -> Iterator[Rule]:
    if dig(policy.body, "spec", "admission") is False:
        return
    if policy.group == "kyverno.io" and policy.kind in ("ClusterPolicy", "Policy"):
        yield from kyverno_rules.rules_of(policy, config_maps)
    elif policy.group == _CEL_GROUP:
        yield from _of_cel_policy(policy)
    elif scope := _scope_of_another_project(policy):
        yield Rule(policy, scope, obstacle=_NOT_RUN)


def _of_cel_policy(policy: Resource) -> Iterator[Rule]:
    spec, kind = mapping(policy.body, "spec"), policy.kind.removeprefix("Namespaced")
    targets = mapping(spec, "targetMatchConstraints")
    scope = of_constraints(targets or mapping(spec, "matchConstraints"))
    rule = Rule(policy, scope if kind == policy.kind else scope.within(policy.namespace))
    if kind == "ImageValidatingPolicy":
        if dig(spec, "validationConfigurations", "mutateDigest") is not False:
            images = [text(each, "glob") or "*" for each in mappings(spec, "matchImageReferences")]
            yield replace(rule, obstacle=kyverno_rules.PINS_DIGESTS, images=images or ["*"])
        return
    expressions = words([spec.get(key) for key in ("variables", "mutations", "generate")])
    if kind == "GeneratingPolicy" and any("secret" in each.lower() for each in expressions):
        existing = dig(spec, "evaluation", "generateExisting", "enabled")
        rule = replace(rule, makes=ANY_SECRET, reaches_existing=bool(existing))
    elif not (kind == "MutatingPolicy" and text_touches_pulls(expressions)):
        return
    if dig(spec, "evaluation", "admission", "enabled") is False and not targets:
        return
    if call := _live_call(policy.body):
        yield replace(rule, obstacle=f"needs a live answer (a call of {call})")
    elif any(map(kyverno_rules.NAMES_THE_USER.search, words(spec))):
        yield replace(rule, obstacle=kyverno_rules.ASKS_WHO)
    elif targets or dig(spec, "evaluation", "mutateExisting", "enabled"):
        yield replace(rule, obstacle="changes objects that exist already")
    elif any(each.get("jsonPatch") for each in mappings(spec, "mutations")):
        # Kyverno tries a rule for Pods on workloads too, and does not adapt a patch's paths.
        yield replace(rule, body=spec | {"autogen": {"podControllers": {"controllers": []}}})
    else:
        yield replace(rule, body=spec)


def _scope_of_another_project(policy: Resource) -> Scope | None:
    """Return nothing unless it may change images or pull secrets."""
    spec = mapping(policy.body, "spec")
    if policy.is_a("MutatingAdmissionPolicy"):
        touches = text_touches_pulls([spec.get("variables"), spec.get("mutations")])
        return of_an_admission_policy(spec) if touches else None
    if policy.group == "mutations.gatekeeper.sh" and policy.kind != "AssignMetadata":
        value = mapping(spec, "parameters", "assign", "value")
        touches = policy.kind == "AssignImage" or patch_touches_pulls(value)
        is_there = _LOCATION.search(f".{text(spec, 'location')}")
        return of_gatekeeper(spec) if touches or is_there else None
    names_them = re.search(r"(?i)image(?!PullPolicy)|registr", repr(spec))
    if names_them and policy.group == "policies.kubewarden.io" and spec.get("mutating"):
        scope = of_constraints(spec, "rules")
        return scope if policy.kind.startswith("Cluster") else scope.within(policy.namespace)
    if names_them and policy.kind == "JsPolicy" and spec.get("type") == "Mutating":
        return Scope([[Filter(words(spec, "resources"))]])
    return None
