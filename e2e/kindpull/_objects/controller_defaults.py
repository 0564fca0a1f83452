"""The secrets and the account that a controller's ConfigMap gives to the pods of its kinds."""

import contextlib
import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from kindpull._host.documents import parse
from kindpull._host.errors import UsageError
from kindpull._objects.known_kinds import DefaultsRule, Found, first_text, known_kinds, select
from kindpull._objects.pods import PodTemplate, lists_secrets_properly, secret_names
from kindpull._objects.resources import Resource
from kindpull._objects.trees import Tree, mapping, mappings, text


@dataclass(frozen=True)
class _Defaults:
    secrets: tuple[str, ...] = ()
    account: str = ""
    may_lend: bool = False


class ControllerDefaults:
    def __init__(self, resources: Iterable[Resource]) -> None:
        """Of two ConfigMaps with one name and namespace, the later counts."""
        self._config_maps = {each.ref: each for each in resources if each.is_a("ConfigMap")}
        self._found = functools.cache(self._find)

    def applied_to(self, template: PodTemplate, rule: DefaultsRule | None) -> PodTemplate:
        """Return the template as its controller completes it.

        A denial is no verdict once the defaults lend secrets, since the input may hold only a part
        of the controller's setup. The same goes if several controllers disagree.
        """
        if not (rule and (found := self._found(rule)) and lists_secrets_properly(template.spec)):
            return template
        if len(found) > 1:
            return replace(template, undecided=True)
        (defaults,), own, spec = found, template.identity.secrets, dict(template.spec)
        lent = [n for n in defaults.secrets if n not in own] if rule.joins or not own else []
        if lent:
            spec["imagePullSecrets"] = [{"name": name} for name in (*own, *lent)]
        spec["serviceAccountName"] = text(spec, "serviceAccountName") or defaults.account
        is_undecided = template.undecided or defaults.may_lend or bool(lent)
        return replace(template, body=template.body | {"spec": spec}, undecided=is_undecided)

    def _find(self, rule: DefaultsRule) -> set[_Defaults]:
        found = {_read(r, rule) for r in self._config_maps.values() if _is_named_by(rule, r)}
        return found - {_Defaults()} if rule.one_per_cluster else found


def holds_defaults(resource: Resource) -> bool:
    """Tell whether it is the ConfigMap in which a known controller looks for its defaults."""
    rules = (each.defaults for each in known_kinds().values() if each.defaults)
    return resource.is_a("ConfigMap") and any(_is_named_by(rule, resource) for rule in rules)


def _is_named_by(rule: DefaultsRule, config_map: Resource) -> bool:
    return fnmatchcase(config_map.name, rule.config_map)


def _read(config_map: Resource, rule: DefaultsRule) -> _Defaults:
    data: Tree = {}
    for key, value in mapping(config_map.body, "data").items():
        with contextlib.suppress(UsageError):  # what is no YAML gives the controller nothing
            data[key] = next((each.data for each in parse(text(value), "")), None)
    root: Found = next(iter(select(rule.root, ((), data))), ((), {}))
    listed = [entry for _, each in select(rule.secrets, root) for entry in mappings(each)]
    return _Defaults(
        secret_names({"imagePullSecrets": listed}),
        first_text(rule.account, root),
        any("pullsecret" in str(each).lower() for _, each in select(rule.may_lend, root)),
    )
