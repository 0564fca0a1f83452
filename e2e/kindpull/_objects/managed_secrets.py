"""The Secrets that controllers would make or fill in. What the input does not tell is assumed.

These are External Secrets, Sealed Secrets, SOPS under Flux, reflector and replicator.
"""

import contextlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from kindpull._objects.credentials import Credentials
from kindpull._objects.labels import parse_selector, selects
from kindpull._objects.pull_secrets import (
    DATA_KEYS,
    DOCKER_CONFIG_JSON,
    SecretName,
    parse_secret,
    secret_content,
    secret_data,
)
from kindpull._objects.resources import Resource, stub
from kindpull._objects.trees import Tree, mapping, mappings, strings, text, with_value, without

MAKERS = ("ExternalSecret", "ClusterExternalSecret", "SealedSecret")
SOPS = "SOPS"
_ASSUMED = Credentials("kindpull-assumed", "assumed-to-be-valid")
_REFLECTOR = "reflector.v1.k8s.emberstack.com"
_REPLICATOR = "replicator.v1.mittwald.de"
_ORDERING = ("helm.sh/", "argocd.argoproj.io/")

Namespaces = Mapping[str, Tree]
"""Each one's labels."""


@dataclass(frozen=True)
class ManagedSecrets:
    namespaces: Namespaces
    registries: Sequence[str]
    """The keys that an assumed login is given under."""
    installed: Sequence[Resource]
    """The objects of other releases, whose Secrets may be copied from."""

    def added_to(self, resources: Sequence[Resource]) -> list[Resource]:
        """Each follows what it is made from. One that is filled in takes its stub's place."""
        resources = list(map(self._decrypted, resources))
        written = {_name(each): each for each in resources if each.is_a("Secret")}
        made = {each: list(self._made_from(each, written)) for each in resources}
        overwritten = {_name(each): each for own in made.values() for each in own}
        known = {_name(each): each for each in self.installed if each.is_a("Secret")}
        known |= written | overwritten
        result = []
        for each in resources:
            if each.is_a("Secret") and _name(each) in overwritten:
                continue
            for one in (self._filled_in(each, known), *made[each]):
                result += [one, *(c for c in self._copies(one) if _name(c) not in written)]
        return result

    def _made_from(
        self, owner: Resource, written: Mapping[SecretName, Resource]
    ) -> Iterator[Resource]:
        spec = mapping(owner.body, "spec")
        match owner.group, owner.kind:
            case "bitnami.com", "SealedSecret":
                template = mapping(spec, "template")
                keys = {*mapping(spec, "encryptedData"), *mapping(template, "data")}
                yield from self._secret(
                    owner, SecretName(owner.namespace, owner.name), template, keys
                )
            case "external-secrets.io", "ExternalSecret":
                yield from self._external(owner, spec, owner.name, owner.namespace, written)
            case "external-secrets.io", "ClusterExternalSecret":
                name = text(spec, "externalSecretName") or owner.name
                selectors = mappings(spec, "namespaceSelectors")
                selectors += mappings([spec.get("namespaceSelector")])
                listed = [value for _, value in strings(spec.get("namespaces"))]
                for namespace, labels in self.namespaces.items():
                    if namespace in listed or any(selects(each, labels) for each in selectors):
                        inner = mapping(spec, "externalSecretSpec")
                        yield from self._external(owner, inner, name, namespace, written)

    def _external(
        self,
        owner: Resource,
        spec: Tree,
        default_name: str,
        namespace: str,
        written: Mapping[SecretName, Resource],
    ) -> Iterator[Resource]:
        name = SecretName(namespace, text(spec, "target", "name") or default_name)
        policy, template = (
            text(spec, "target", "creationPolicy"),
            mapping(spec, "target", "template"),
        )
        if policy == "None" or (policy == "Merge" and name not in written):
            return
        keys = set(mapping(template, "data"))
        is_replaced = bool(keys) and template.get("mergePolicy") != "Merge"
        if not is_replaced:
            keys |= {text(each, "secretKey") for each in mappings(spec, "data")}
        if template.get("templateFrom") or (spec.get("dataFrom") and not is_replaced):
            keys |= set(DATA_KEYS.values())  # only the store knows
        if name in written:  # it keeps its type
            template = {"type": written[name].body.get("type")} | template
        # With no template, the Secret gets the ExternalSecret's own annotations.
        yield from self._secret(owner, name, template or without(owner.body, "spec"), keys)

    def _secret(
        self, owner: Resource, name: SecretName, template: Tree, keys: set[str]
    ) -> Iterator[Resource]:
        """One whose type lacks its key is left out, as the API server would refuse it."""
        secret_type = text(template, "type")
        secret_type = secret_type if secret_type in DATA_KEYS else "Opaque"
        if secret_type == "Opaque" or DATA_KEYS[secret_type] in keys:
            data = secret_data(_ASSUMED, _registries_in(template) or self.registries, secret_type)
            body = stub("v1", "Secret", name.name, name.namespace, type=secret_type, data=data)
            body["metadata"]["annotations"] = _annotations(template, _REFLECTOR, _REPLICATOR)
            yield _made(body, owner, str(owner.ref))

    def _decrypted(self, secret: Resource) -> Resource:
        """SOPS hides the values and not the keys, so one that lacks its type's key stays so."""
        if not (secret.is_a("Secret") and "sops" in secret.body):
            return secret
        secret_type = text(secret.body, "type")
        keys = {*mapping(secret.body, "data"), *mapping(secret.body, "stringData")}
        is_complete = secret_type not in DATA_KEYS or DATA_KEYS[secret_type] in keys
        data = secret_data(_ASSUMED, self.registries, secret_type) if is_complete else {}
        body = without(secret.body, "data", "stringData", "sops")
        return _made(body | {"data": data}, secret, SOPS)

    def _filled_in(self, secret: Resource, known: Mapping[SecretName, Resource]) -> Resource:
        secret_type = text(secret.body, "type")
        if not secret.is_a("Secret"):
            return secret
        body = without(secret.body, "data", "stringData")
        wanted = source_of(secret)
        # The stub has to be valid by itself, or the API server refuses it first.
        if not wanted or DATA_KEYS.get(secret_type) not in secret_content(secret.body):
            return secret
        made_by = f"a copy of {wanted.namespace}/{wanted.name}"
        if (source := known.get(wanted)) is None:
            if _misses_its_source(wanted, known):
                return secret
            data = secret_data(_ASSUMED, self.registries, secret_type)
            return _made(body | {"data": data}, secret, f"{made_by}, which the input lacks")
        reflects = secret.annotation(f"{_REFLECTOR}/reflects")
        allows = self._reflects_to if reflects else _replicates_to
        if not allows(source, secret.namespace) or source.body.get("type") != secret_type:
            return secret
        return _made(body | _content(source), secret, made_by)

    def _copies(self, source: Resource) -> Iterator[Resource]:
        if not (source.is_a("Secret") and _annotations(source.body, _REFLECTOR, _REPLICATOR)):
            return
        for namespace, labels in self.namespaces.items():
            is_reflected = (
                _is_on(source, f"{_REFLECTOR}/reflection-auto-enabled")
                and self._reflects_to(source, namespace)
                and self._is_among(source, f"{_REFLECTOR}/reflection-auto-namespaces", namespace)
            )
            selector = source.annotation(f"{_REPLICATOR}/replicate-to-matching")
            is_pushed = _matches(source.annotation(f"{_REPLICATOR}/replicate-to"), namespace) or (
                selector and selects(parse_selector(selector), labels)
            )
            if namespace != source.namespace and (is_reflected or is_pushed):
                body = stub("v1", "Secret", source.name, namespace) | _content(source)
                yield _made(body, source, f"a copy of {source.namespace}/{source.name}")

    def _reflects_to(self, source: Resource, namespace: str) -> bool:
        allowed = f"{_REFLECTOR}/reflection-allowed"
        return _is_on(source, allowed) and self._is_among(
            source, f"{allowed}-namespaces", namespace
        )

    def _is_among(self, source: Resource, annotation: str, namespace: str) -> bool:
        patterns, selector = (
            source.annotation(annotation),
            source.annotation(f"{annotation}-selector"),
        )
        if selector and selects(parse_selector(selector), self.namespaces.get(namespace, {})):
            return True
        return _matches(patterns, namespace) or not (patterns or selector)


def is_maker(resource: Resource) -> bool:
    """Tell whether a controller makes a Secret of this object."""
    return resource.kind in MAKERS


def bears_on_pull_secrets(resource: Resource) -> bool:
    """Tell whether it may give a pod a pull secret, or be the one that a pod lists."""
    is_lending = resource.is_a("ServiceAccount") and bool(resource.body.get("imagePullSecrets"))
    return is_lending or resource.is_a("Secret") or is_maker(resource)


def may_be_copied(resource: Resource) -> bool:
    """Tell whether a controller may bring it, or its Secret, into other namespaces."""
    keys = (str(path[-1]) for path, _ in strings(resource.body) if "annotations" in path[-2:-1])
    is_offered = any(each.startswith((_REFLECTOR, _REPLICATOR)) for each in keys)
    return resource.kind == "ClusterExternalSecret" or (is_offered and not source_of(resource))


def has_assumed_content(resource: Resource) -> bool:
    """Tell whether it is a Secret whose logins cannot be read, and are taken to suit any host."""
    auths = parse_secret(resource.body).auths if resource.is_a("Secret") else ()
    return any(each.key == "*" and each.credentials == _ASSUMED for each in auths)


def ordered_as(model: Resource, resource: Resource) -> Resource:
    """Return the object with the hook and the wave of another, in place of its own."""
    own = without(_annotations(resource.body, ""), *_annotations(resource.body, *_ORDERING))
    annotations = own | _annotations(model.body, *_ORDERING)
    return replace(
        resource, body=with_value(resource.body, ("metadata", "annotations"), annotations)
    )


def makers_of(name: str, resources: Iterable[Resource]) -> list[Resource]:
    """The objects that are meant to make a Secret of this name, whether or not they would."""
    return [
        each
        for each in resources
        if is_maker(each)
        for spec in [mapping(each.body, "spec", "externalSecretSpec") or each.body.get("spec")]
        if name in (each.name, text(spec, "target", "name"))
    ]


def _registries_in(template: Tree) -> list[str]:
    """Those that a Docker configuration's template names, if it spells them all out."""
    written = text(template, "data", DATA_KEYS[DOCKER_CONFIG_JSON])
    with contextlib.suppress(ValueError, RecursionError):
        auths = mapping(json.loads(re.sub(r"\{\{.*?\}\}", "?", written)), "auths")
        return [] if any("?" in each for each in auths) else list(auths)
    return []


def _replicates_to(source: Resource, namespace: str) -> bool:
    allowed = f"{_REPLICATOR}/replication-allowed"
    return _is_on(source, allowed) and _matches(
        source.annotation(f"{allowed}-namespaces"), namespace
    )


def source_of(copy: Resource) -> SecretName | None:
    reflects = copy.annotation(f"{_REFLECTOR}/reflects")
    wanted = reflects or copy.annotation(f"{_REPLICATOR}/replicate-from")
    return SecretName(*wanted.strip().partition("/")[::2]) if wanted else None


def _misses_its_source(wanted: SecretName, known: Mapping[SecretName, Resource]) -> bool:
    """The input offers one of that name or namespace, and nothing copies it."""
    unused = {name for name, each in known.items() if _waits_to_be_copied(each)}
    unused -= set(map(source_of, known.values()))
    return any(each.namespace == wanted.namespace or each.name == wanted.name for each in unused)


def _waits_to_be_copied(secret: Resource) -> bool:
    allowed = (f"{_REFLECTOR}/reflection-allowed", f"{_REPLICATOR}/replication-allowed")
    return (
        text(secret.body, "type") in DATA_KEYS
        and any(_is_on(secret, each) for each in allowed)
        and not _is_on(secret, f"{_REFLECTOR}/reflection-auto-enabled")
    )


def _is_on(secret: Resource, annotation: str) -> bool:
    return secret.annotation(annotation).lower() == "true"


def _matches(patterns: str, namespace: str) -> bool:
    for pattern in map(str.strip, patterns.split(",")):
        with contextlib.suppress(re.error):
            if re.fullmatch(pattern, namespace):
                return True
    return False


def _name(secret: Resource) -> SecretName:
    return SecretName(secret.namespace, secret.name)


def _content(secret: Resource) -> Tree:
    return {key: secret.body[key] for key in ("type", "data", "stringData") if key in secret.body}


def _annotations(body: Tree, *prefixes: str) -> Tree:
    written = mapping(body, "metadata", "annotations")
    return {key: value for key, value in written.items() if key.startswith(prefixes)}


def _made(body: Tree, owner: Resource, made_by: str) -> Resource:
    """It comes and goes with its owner, so it gets that one's hook and wave."""
    annotations = mapping(body, "metadata", "annotations") | _annotations(owner.body, *_ORDERING)
    body = with_value(body, ("metadata", "annotations"), annotations)
    return Resource(body, replace(owner.origin, made_by=made_by), owner.default_namespace)
