"""Reads a ClusterPolicy or a Policy into rules that Kyverno's CLI can run with no cluster."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from kindpull._objects.managed_secrets import MAKERS
from kindpull._objects.policies.rule import (
    ANY_SECRET,
    NO_SECRET,
    Rule,
    patch_touches_pulls,
    text_touches_pulls,
)
from kindpull._objects.policies.scopes import as_glob, of_kyverno_rule, words
from kindpull._objects.resources import Ref, Resource
from kindpull._objects.trees import Tree, dig, last_key, mapping, mappings, text, walk, without

SOURCE = "kindpullSource"
"""The field in which a generated object names what it is to be cloned from."""
PINS_DIGESTS = "asks a registry for the digest of its image"
ASKS_WHO = "depends on who makes the request"
NAMES_THE_USER = re.compile(r"request\.(userInfo|roles|clusterRoles)|\{\{\s*serviceAccountName")
_KEPT = ("name", "match", "exclude", "context", "preconditions", "mutate", "generate")


class _CannotRun(Exception):
    """Its text follows the policy's name in a sentence."""


def rules_of(policy: Resource, config_maps: Mapping[Ref, Resource]) -> Iterator[Rule]:
    spec = mapping(policy.body, "spec")
    for written in mappings(spec, "rules"):
        scope = of_kyverno_rule(written)
        rule = Rule(policy, scope.within(policy.namespace) if policy.kind == "Policy" else scope)
        for each in mappings(written, "verifyImages"):
            if each.get("mutateDigest") is not False:
                images = [*words(each, "imageReferences"), *words(each, "image")]
                yield replace(rule, obstacle=PINS_DIGESTS, images=images or ["*"])
        makes = _makes(mapping(written, "generate"))
        if makes is None and not _mutates_pulls(written.get("mutate")):
            continue
        existing = dig(written, "generate", "generateExisting") or spec.get("generateExisting")
        rule = replace(rule, makes=makes, reaches_existing=bool(existing))
        try:
            yield replace(rule, body=_offline(written, config_maps))
        except _CannotRun as error:
            yield replace(rule, obstacle=str(error))


def _mutates_pulls(mutate: object) -> bool:
    return any(
        (key == "patchStrategicMerge" and value is not None and patch_touches_pulls(value))
        or (key == "patchesJson6902" and text_touches_pulls(value))
        for path, value in walk(mutate)
        for key in path[-1:]
    )


def _makes(generate: Tree) -> str | None:
    found = set()
    for each in mappings(generate, "foreach") or [generate]:
        kind = text(each, "kind")
        if kind in MAKERS or any(k.endswith("Secret") for k in words(each, "cloneList", "kinds")):
            found.add(ANY_SECRET)
        elif kind == "Secret":
            name = as_glob(text(each, "name"))
            found.add(ANY_SECRET if name in ("", "*") else name)
        elif kind == "ServiceAccount" and (
            "clone" in each or dig(each, "data", "imagePullSecrets")
        ):
            found.add(NO_SECRET)
    return "*" if len(found) > 1 else next(iter(found), None)


def _offline(written: Tree, config_maps: Mapping[Ref, Resource]) -> Tree:
    rule = {key: written[key] for key in _KEPT if written.get(key)}
    if dig(rule, "mutate", "targets"):
        raise _CannotRun("changes objects that exist already")
    keys = {last_key(path) for path, value in walk(rule.get("match")) if value}
    if keys & {"subjects", "roles", "clusterRoles"} or any(map(NAMES_THE_USER.search, words(rule))):
        raise _CannotRun(ASKS_WHO)
    if generate := mapping(rule, "generate"):
        each = [_without_cloning(one) for one in mappings(generate, "foreach")]
        rule["generate"] = generate | {"foreach": each} if each else _without_cloning(generate)
    return mapping(_with_local_context(rule, config_maps))


def _without_cloning(generate: Tree) -> Tree:
    """`kyverno apply` has no object to clone, so it makes an empty one that names the source."""
    rest = without(generate, "clone", "cloneList")
    if source := mapping(generate, "cloneList"):
        rest |= {"apiVersion": "v1", "kind": "Secret", "name": "clone-list"}
    source = source or mapping(generate, "clone")
    return rest | {"data": {SOURCE: source}} if source else rest


def _with_local_context(node: Any, config_maps: Mapping[Ref, Resource]) -> Any:
    """Go reads the keys of a nested `foreach` in any case, so `Context` counts too."""
    if isinstance(node, list):
        return [_with_local_context(each, config_maps) for each in node]
    if not isinstance(node, dict):
        return node
    return {
        key: [_local_entry(each, config_maps) for each in mappings(value)]
        if key.casefold() == "context" and isinstance(value, list)
        else _with_local_context(value, config_maps)
        for key, value in node.items()
    }


def _local_entry(entry: Tree, config_maps: Mapping[Ref, Resource]) -> Tree:
    if live := sorted(entry.keys() - {"name", "variable", "configMap"}):
        raise _CannotRun(f"needs a live answer ({live[0]})")
    if "configMap" not in entry:
        return entry
    namespace = text(entry, "configMap", "namespace") or "default"
    wanted = Ref("ConfigMap", namespace, text(entry, "configMap", "name"))
    if wanted not in config_maps:
        raise _CannotRun(f"reads the ConfigMap {namespace}/{wanted.name}, which the input lacks")
    value = {key: mapping(config_maps[wanted].body, key) for key in ("data", "metadata")}
    return {"name": entry.get("name"), "variable": {"value": value}}
