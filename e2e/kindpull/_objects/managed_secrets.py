"""The Secrets that controllers would make, decrypt or copy. What the input hides is assumed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from kindpull._objects.copies import Copies, directs_a_copier, source_of
from kindpull._objects.credentials import Credentials
from kindpull._objects.labels import Namespaces
from kindpull._objects.makers import Maker, Stop, maker_rules
from kindpull._objects.pull_secrets import (
    DATA_KEYS,
    DOCKER_CONFIG_JSON,
    SecretName,
    keys_for_every_registry,
    parse_secret,
    secret_data,
)
from kindpull._objects.resources import Ref, Resource, stub
from kindpull._objects.trees import Tree, mapping, strings, text, with_value, without

MAKERS = tuple(kind for _, kind in maker_rules())
SOPS = "SOPS"
ASSUMED_LOGIN = Credentials("kindpull-assumed", "assumed-to-be-valid")
_ORDERING = ("helm.sh/", "argocd.argoproj.io/")
_ANNOTATIONS = ("metadata", "annotations")


@dataclass(frozen=True)
class ManagedSecrets:
    namespaces: Namespaces
    registries: Sequence[str]
    """The keys that an assumed login is given under."""
    installed: Sequence[Resource]
    """The objects of other releases, which may be copied from."""

    def added_to(self, resources: Sequence[Resource]) -> list[Resource]:
        """Each follows what it is made from. One that is filled in takes its stub's place."""
        resources = list(map(self._decrypted, resources))
        written = {each.ref: each for each in resources if each.is_a("Secret", "ServiceAccount")}
        made = {each: list(self._made_from(each, written)) for each in resources}
        overwritten = {each.ref: each for own in made.values() for each in own}
        copies = Copies(self.namespaces, [*self.installed, *resources, *overwritten.values()])
        makers = list(filter(is_maker, [*self.installed, *resources]))
        result = []
        for each in resources:
            if each.is_a("Secret") and each.ref in overwritten:
                continue
            for one in (self._filled_in(each, copies, makers), *made[each]):
                pushed = (_made(body, one, _copy_of(one)) for body in copies.pushed_from(one))
                result += [one, *(copy for copy in pushed if copy.ref not in written)]
        return result

    def _made_from(self, owner: Resource, written: Mapping[Ref, Resource]) -> Iterator[Resource]:
        if not is_maker(owner):
            return
        maker = Maker(owner)
        for namespace in maker.namespaces(self.namespaces):
            earlier = written.get(Ref("Secret", namespace, maker.name))
            if maker.works(earlier):
                data = self._assumed(maker.may_give, maker.registries())
                body = stub("v1", "Secret", maker.name, namespace, data=data)
                body["type"] = maker.secret_type(earlier)
                given = mapping(earlier and earlier.body, *_ANNOTATIONS) | maker.annotations
                kept = {key: value for key, value in given.items() if directs_a_copier(key)}
                yield _made(with_value(body, _ANNOTATIONS, kept), owner, str(owner.ref))

    def _decrypted(self, secret: Resource) -> Resource:
        """SOPS hides the values and not the keys, so one that lacks its type's key stays so."""
        if not (secret.is_a("Secret") and "sops" in secret.body):
            return secret
        keys = {*mapping(secret.body, "data"), *mapping(secret.body, "stringData")}
        body = without(secret.body, "data", "stringData", "sops")
        return _made(body | {"data": self._assumed(keys.__contains__)}, secret, SOPS)

    def _filled_in(self, copy: Resource, copies: Copies, makers: Sequence[Resource]) -> Resource:
        """A source that the input lacks is assumed, unless the input tries to make it."""
        if filled := copies.filled_in(copy):
            body, source = filled
            return _made(body, copy, _copy_of(source))
        wanted = copies.absent_source(copy)
        if wanted and all(r.namespace != wanted.namespace for r in makers_of(wanted.name, makers)):
            data = secret_data(ASSUMED_LOGIN, self.registries, text(copy.body, "type"))
            body = without(copy.body, "stringData") | {"data": data}
            return _made(body, copy, f"{_copy_of(wanted)}, which the input lacks")
        return copy

    def _assumed(self, has_key: Callable[[str], bool], registries: Sequence[str] = ()) -> Tree:
        """Return a Secret's data, with a login under each key for one that the Secret has."""
        data: Tree = {}
        for secret_type, key in DATA_KEYS.items():
            if has_key(key):
                data |= secret_data(ASSUMED_LOGIN, registries or self.registries, secret_type)
        return data


def is_maker(resource: Resource) -> bool:
    """Tell whether a controller makes a Secret of this object."""
    return (resource.group, resource.kind) in maker_rules()


def bears_on_pull_secrets(resource: Resource) -> bool:
    """Tell whether it may give a pod a pull secret, or be the one that a pod lists."""
    is_lending = resource.is_a("ServiceAccount") and bool(resource.body.get("imagePullSecrets"))
    return is_lending or resource.is_a("Secret") or is_maker(resource)


def may_be_copied(resource: Resource) -> bool:
    """Tell whether a controller may bring it, or its Secret, into other namespaces."""
    if is_maker(resource) and Maker(resource).is_cluster_wide:
        return True
    keys = (str(path[-1]) for path, _ in strings(resource.body) if "annotations" in path[-2:-1])
    return any(map(directs_a_copier, keys)) and not source_of(resource)


def has_assumed_content(resource: Resource) -> bool:
    """Tell whether it is a Secret whose logins cannot be read, and are taken to suit any host."""
    auths = parse_secret(resource.body).auths if resource.is_a("Secret") else ()
    return any(each.key == "*" and each.credentials == ASSUMED_LOGIN for each in auths)


def assumed_login(images: Iterable[str], secret_type: str = DOCKER_CONFIG_JSON) -> Tree:
    """Return the type and the data of a pull secret whose content cannot be read."""
    data = secret_data(ASSUMED_LOGIN, keys_for_every_registry(images), secret_type)
    return {"type": secret_type, "data": data}


def ordered_as(model: Resource, resource: Resource) -> Resource:
    """Return the object with the hook and the wave of another, in place of its own."""
    own = without(mapping(resource.body, *_ANNOTATIONS), *_ordering(resource))
    return replace(resource, body=with_value(resource.body, _ANNOTATIONS, own | _ordering(model)))


def makers_of(name: str, resources: Iterable[Resource]) -> list[Resource]:
    """Return the objects that are meant to make a Secret of this name, even if they would not."""
    return [each for each in resources if is_maker(each) and name in Maker(each).likely_names]


def why_not_made(wanted: SecretName, resources: Iterable[Resource]) -> tuple[Resource, Stop] | None:
    """Return the object that is meant to make an absent Secret there, and what stops it."""
    near = (
        each
        for each in makers_of(wanted.name, resources)
        if each.namespace == wanted.namespace or Maker(each).is_cluster_wide
    )
    nearest = min(near, key=lambda each: Maker(each).name != wanted.name, default=None)
    return (nearest, Maker(nearest).why_not(wanted)) if nearest else None


def _copy_of(source: Resource | SecretName) -> str:
    return f"a copy of {source.namespace}/{source.name}"


def _ordering(resource: Resource) -> Tree:
    written = mapping(resource.body, *_ANNOTATIONS)
    return {key: value for key, value in written.items() if key.startswith(_ORDERING)}


def _made(body: Tree, owner: Resource, made_by: str) -> Resource:
    """It comes and goes with its owner, so it gets that one's hook and wave."""
    body = with_value(body, _ANNOTATIONS, mapping(body, *_ANNOTATIONS) | _ordering(owner))
    return Resource(body, replace(owner.origin, made_by=made_by), owner.default_namespace)
