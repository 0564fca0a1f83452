"""What a plan's steps have put on the cluster, so that none of them is repeated."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from kindpull._charts import hooks
from kindpull._executors.steps import DECIDE_A_PULL, Apply, Delete, EvictImages, Plan
from kindpull._objects.pull_secrets import parse_secret
from kindpull._objects.resources import Ref, Resource


class ClusterContents:
    def __init__(self) -> None:
        self.lasting: list[Resource] = []
        """The objects of the latest revision that are not hooks."""
        self._present: dict[Ref, dict[Hashable, Resource]] = {}
        self._logins: dict[Ref, Hashable] = {}

    @property
    def refs(self) -> set[Ref]:
        return set(self._present)

    def update_to(self, wanted: list[Resource]) -> Plan:
        yield from self.apply(wanted)
        kept = {each.ref for each in wanted}
        dropped = (each for each in self.lasting if each.ref not in kept)
        yield from self.delete(each for each in dropped if not self._outlives_release(each.ref))
        self.lasting = wanted

    def apply(self, resources: Iterable[Resource], *, start: bool = True) -> Plan:
        """Apply the objects that are new, or have changed."""
        changed = []
        for each in resources:
            namesakes = self._present.setdefault(each.ref, {})
            if each.id not in namesakes or namesakes[each.id].body != each.body:
                changed.append(each)
            namesakes[each.id] = each
        if changed:
            yield from self._write(changed, start=start)

    def overwrite(self, resources: Sequence[Resource]) -> Plan:
        """Replace any objects of the same names, and start no workload."""
        self._present |= {each.ref: {each.id: each} for each in resources}
        yield from self._write(resources, start=False)

    def delete(self, resources: Iterable[Resource]) -> Plan:
        if present := [each for each in resources if self._present.pop(each.ref, None)]:
            yield Delete(present)

    def delete_if(self, is_due: Callable[[Resource], bool]) -> Plan:
        """Delete each Namespace, ServiceAccount and Secret that is due."""
        present = [each for namesakes in self._present.values() for each in namesakes.values()]
        yield from self.delete(r for r in present if r.is_a(*DECIDE_A_PULL) and is_due(r))

    def clear(self) -> Plan:
        yield from self.delete_if(lambda _: True)
        self._present, self.lasting = {}, []

    def _outlives_release(self, ref: Ref) -> bool:
        """Helm reads that from the live object, which a hook may have replaced."""
        return any(map(hooks.outlives_release, list(self._present.get(ref, {}).values())[-1:]))

    def _write(self, resources: Sequence[Resource], *, start: bool) -> Plan:
        """The kubelet trusts a secret that has pulled before, whatever it holds by now."""
        yield Apply(resources, start)
        logins = {r.ref: parse_secret(r.body).auths for r in resources if r.is_a("Secret")}
        if any(self._logins.get(ref) not in (None, (), now) for ref, now in logins.items()):
            yield EvictImages()
        self._logins |= logins
