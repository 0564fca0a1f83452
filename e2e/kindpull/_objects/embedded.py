"""The pod templates within custom resources and ConfigMaps: by the table, and else by shape."""

import re
from collections.abc import Iterator
from dataclasses import replace

from kindpull._objects.controller_defaults import ControllerDefaults
from kindpull._objects.known_kinds import Found, PodRule, first_text, holds, known_kind, select
from kindpull._objects.pods import TEMPLATE_PATHS, PodTemplate, containers
from kindpull._objects.references import References
from kindpull._objects.resources import Resource, is_built_in, is_dns_label
from kindpull._objects.trees import KeyPath, Tree, dig, format_key, mapping, mappings, text, walk
from kindpull._objects.unfolding import unfolded

_LENDS_SECRETS = re.compile(r"(?i).*pullSecret.*|serviceAccount(Name)?")
_PATTERN = re.compile(r"[*?!|]")
_VARIABLE = re.compile(r"[${]")


def embedded_templates(
    owner: Resource, references: References, defaults: ControllerDefaults
) -> Iterator[PodTemplate]:
    known = known_kind(owner.body)
    is_plain = is_built_in(owner.group) and not (owner.is_a("ConfigMap") or known.pods)
    if is_plain or known.no_pods:
        return
    body = unfolded(owner)
    taken: set[KeyPath] = set()
    for path, node in walk(body):  # parents first, so the table comes before the shape
        found: list[PodTemplate] = []
        if _is_an_object(node):
            namespace = _namespace(body, path) or owner.namespace
            is_followed = not path and bool(known.pods) and references.is_followed(owner)
            whole = path, references.resolved(node, namespace)
            written = _by_the_table(owner, whole, taken, is_followed=is_followed)
            found += (defaults.applied_to(each, known_kind(node).defaults) for each in written)
        if _is_a_pod_spec(node) and not _is_taken((path, node), taken):
            template = _template(owner, (), body, path, node)
            found.append(replace(template, undecided=_may_be_lent_secrets(body, path)))
        for each in found:
            has_variable = any(map(_VARIABLE.search, each.identity.secrets))
            is_undecided = each.undecided or has_variable
            yield replace(each, undecided=is_undecided, own_namespace=_namespace(body, path))


def _by_the_table(
    owner: Resource, whole: Found, taken: set[KeyPath], *, is_followed: bool
) -> Iterator[PodTemplate]:
    """`taken` gains the paths of the pod specs and images that are accounted for."""
    prefix, body = whole
    known = known_kind(body)
    for root in select(known.root, whole):
        for rule in known.pods:
            for here in (each for at in rule.at for each in select(at, root)):
                if any(holds(each, here, root) for each in rule.unless):
                    continue
                images = [each for path in rule.images for each in select(path, here, root)]
                taken.update([here[0]], dict(images))
                spec = _spec(rule, here, root, images)
                suffix, account = rule.own_account, ""
                if suffix is not None and not spec.get("serviceAccountName"):
                    spec["serviceAccountName"] = account = text(body, "metadata", "name") + suffix
                if containers(spec) and not (rule.unless_followed and is_followed):
                    template = _template(owner, prefix, body, here[0], spec)
                    field = _secrets_field(rule, here, root)
                    yield replace(
                        template,
                        secrets_field=field,
                        undecided=rule.undecided or _may_lend(rule, here, root),
                        makes_account=bool(account),
                    )


def _may_lend(rule: PodRule, here: Found, root: Found) -> bool:
    places = (value for path in rule.may_lend for _, value in select(path, here, root))
    return any("pullsecret" in str(each).lower() for each in places)


def _spec(rule: PodRule, here: Found, root: Found, images: list[Found]) -> Tree:
    spec = dict(mapping(here[1]))
    added, usual = [], first_text(rule.policy, here, root)
    for path, image in images:
        beside = mapping(root[1], *path[len(root[0]) : -1])
        policy = beside.get("imagePullPolicy") or beside.get("pullPolicy")
        name = next(s for s in reversed(path) if isinstance(s, str) and s != "image")
        is_item = isinstance(path[-2], int)
        name = (is_item and text(beside, "name")) or name
        added.append({"name": name, "image": image, "imagePullPolicy": policy or usual})
    spec["containers"] = [*added, *mappings(spec, "containers")]
    if rule.secrets:
        lists = (value for path in rule.secrets for _, value in select(path, here, root))
        listed = [entry for each in lists if isinstance(each, list) for entry in each]
        spec["imagePullSecrets"] = [{"name": e} if rule.secrets_are_names else e for e in listed]
    if rule.account:
        spec["serviceAccountName"] = first_text(rule.account, here, root)
    return spec


def _secrets_field(rule: PodRule, here: Found, root: Found) -> str:
    """The first of the rule's places that is a plain path."""
    choices = (choice.strip() for each in rule.secrets for choice in each.split("|"))
    plain = next((each for each in choices if not {"*", "["} & set(each)), "")
    base = root[0] if plain.startswith("/") else here[0]
    return plain and f"{format_key(base)}.{plain.lstrip('/')}"


def _template(owner: Resource, prefix: KeyPath, body: Tree, at: KeyPath, spec: Tree) -> PodTemplate:
    """`body` lies at `prefix`, and the pod spec at `at`."""
    is_wrapped = at[-1:] == ("spec",) and len(at) > 1
    metadata = mapping(body, *at[len(prefix) : -1], "metadata") if is_wrapped else {}
    return PodTemplate(owner, {"metadata": metadata, "spec": spec}, format_key(at) or ".")


def _is_an_object(node: object) -> bool:
    return bool(text(node, "apiVersion") and text(node, "kind"))


def _is_a_pod_spec(node: object) -> bool:
    if not mappings(node, "containers"):
        return False
    return any(not _PATTERN.search(each.image) for each in containers(mapping(node)))


def _is_taken(spec: Found, taken: set[KeyPath]) -> bool:
    return spec[0] in taken or any(path in taken for path, _ in select("containers.*.image", spec))


def _namespace(body: Tree, path: KeyPath) -> str:
    """That of the nearest whole object within the owner."""
    around = (dig(body, *path[:length]) for length in range(len(path), 0, -1))
    written = (text(each, "metadata", "namespace") for each in around if _is_an_object(each))
    return next(filter(is_dns_label, written), "")


def _may_be_lent_secrets(body: Tree, path: KeyPath) -> bool:
    """Whether a field above the pod spec names secrets, which only its controller understands."""
    for length in range(len(path) - 1, -1, -1):
        above = mapping(body, *path[:length])
        if text(above, "kind") in TEMPLATE_PATHS:
            return False
        if any(value and _LENDS_SECRETS.fullmatch(key) for key, value in above.items()):
            return True
    return False
