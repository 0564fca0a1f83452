"""Which operator would use an image that stands in some object."""

from collections.abc import Sequence

from kindpull._objects.pods import PodTemplate, is_workload
from kindpull._objects.renaming import mentions
from kindpull._objects.resources import Resource, is_built_in
from kindpull._objects.trees import dig, mappings, text


class Attribution:
    def __init__(self, operators: Sequence[PodTemplate], resources: Sequence[Resource]) -> None:
        self._operators, self._resources = operators, resources

    def operator_of(self, holder: Resource) -> PodTemplate | None:
        if not self._operators:
            return None
        if is_workload(holder):
            own = PodTemplate.of(holder)
            itself = [each for each in self._operators if each.id == own.id]
            found = itself or [each for each in self._operators if each.runs_as == own.runs_as]
        elif is_built_in(holder.group):
            found = self._readers_of(holder)
        else:
            found = [each for each in self._operators if self._may_read(each, holder.group)]
        return next(iter(found), None)

    def _readers_of(self, holder: Resource) -> list[PodTemplate]:
        """One that no pod names is read through the API, most likely by the operator beside it."""
        users = {
            each.id
            for each in self._resources
            if is_workload(each) and each.namespace == holder.namespace
            if mentions(PodTemplate.of(each).spec, [holder.name])
        }
        return [
            each
            for each in self._operators
            if (each.id in users if users else each.namespace == holder.namespace)
        ]

    def _may_read(self, operator: PodTemplate, group: str) -> bool:
        roles = {
            (text(each.body, "roleRef", "kind"), text(each.body, "roleRef", "name"))
            for each in self._resources
            if each.is_a("RoleBinding", "ClusterRoleBinding")
            for subject in mappings(each.body, "subjects")
            if text(subject, "name") == operator.identity.account
        }
        return ("ClusterRole", "cluster-admin") in roles or any(
            mentions(dig(rule, "apiGroups"), [group, "*"])
            for each in self._resources
            if (each.kind, each.name) in roles
            for rule in mappings(each.body, "rules")
        )
