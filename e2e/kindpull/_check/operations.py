"""What Helm does in each operation, as steps: hooks by weight, the objects, and hooks again."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from kindpull._analysis.inventory import pod_templates
from kindpull._analysis.outcomes import Phase, Rotation
from kindpull._charts import hooks
from kindpull._check.release import Revision
from kindpull._check.steps import (
    DECIDE_A_PULL,
    Apply,
    AwaitOperators,
    Delete,
    DeleteSecrets,
    EvictImages,
    Plan,
    Probe,
    RunHook,
)
from kindpull._objects.pods import PodTemplate
from kindpull._objects.pull_secrets import SecretName, parse_secret
from kindpull._objects.resources import Ref, Resource


class Operations:
    """It remembers what its steps have put on the cluster, so as to repeat nothing."""

    def __init__(self, really_runs: Callable[[PodTemplate], bool], *, has_operators: bool) -> None:
        self._really_runs, self._has_operators = really_runs, has_operators
        self._present: dict[Ref, dict[Hashable, Resource]] = {}
        self._lasting: list[Resource] = []
        """The objects of the latest revision that are not hooks."""
        self._installed: set[Ref] = set()
        """What the install left on the cluster."""
        self._logins: dict[Ref, Hashable] = {}
        self._rotated = False

    def install(self, revision: Revision) -> Plan:
        yield from self.run_hooks("pre-install", revision.resources)
        yield from self._update_to(hooks.in_install_order(revision.resources))
        yield self._probe(self._lasting)
        yield from self.run_hooks("post-install", revision.resources)
        applied = hooks.by_kind(revision.applied)
        yield from self._apply(applied)
        yield self._probe(applied)
        self._lasting += applied
        self._installed = set(self._present)
        if self._has_operators:
            yield AwaitOperators()
        if applied or self._has_operators or hooks.hooks_for("post-install", revision.resources):
            yield self._probe(self._lasting, retry=True)

    def change(self, name: str, revision: Revision, more_hooks: Sequence[Resource] = ()) -> Plan:
        """An upgrade or a rollback. It puts back whatever a hook has deleted."""
        candidates = [*revision.resources, *more_hooks]
        before = list(self.run_hooks(f"pre-{name}", candidates))
        before += self._update_to(_lasting(revision))
        yield from before
        if before:
            yield self._probe(self._lasting)
        if after := list(self.run_hooks(f"post-{name}", candidates)):
            yield from after
            yield self._probe(self._lasting, retry=bool(before))

    def rotate(
        self, revision: Revision, by_hand: Sequence[SecretName], old_names: frozenset[str]
    ) -> Plan:
        """The old secrets go once the upgrade is done, and so do the images that they pulled."""
        self._rotated, resources = True, revision.resources
        yield Rotation(old_names)
        if hooks.hooks_for("pre-upgrade", resources):
            yield EvictImages()
            yield from self.run_hooks("pre-upgrade", resources)
        yield from self._update_to(_lasting(revision))
        yield DeleteSecrets(by_hand)
        yield EvictImages()
        yield from self.run_hooks("post-upgrade", resources)
        yield from self.test(resources)
        for name in ("upgrade", "rollback"):  # the next ones, which lack the old secrets
            yield from self.run_hooks(f"pre-{name}", resources, run=name != "upgrade")
            yield from self._update_to(_lasting(revision))
        yield from self.run_hooks("post-rollback", resources)
        if self._has_operators:
            yield AwaitOperators(old_names)
        yield self._probe(self._lasting)

    def install_again(self, revision: Revision) -> Plan:
        """Only the hooks are new. They come last, so that they mend nothing for the others."""
        if any(hooks.hooks_for(f"{when}-install", revision.resources) for when in ("pre", "post")):
            yield from self.run_hooks("pre-install", revision.resources, run=False)
            yield from self._update_to(_lasting(revision))
            yield from self.run_hooks("post-install", revision.resources, run=False)

    def test(self, resources: Sequence[Resource]) -> Plan:
        yield from self.run_hooks("test", resources)
        yield from self._remove_leftovers(lambda event: event == "test")

    def delete(self, revision: Revision, more_hooks: Sequence[Resource] = ()) -> Plan:
        candidates = [*revision.resources, *more_hooks]
        if any(hooks.hooks_for(event, candidates) for event in ("pre-delete", "post-delete")):
            yield from self._remove_leftovers(lambda event: not event.endswith("install"))
        yield from self.run_hooks("pre-delete", candidates)
        if hooks.hooks_for("post-delete", candidates):
            deleted = hooks.in_install_order(revision.resources)
            yield from self._delete(
                r for r in deleted if r.is_a(*DECIDE_A_PULL) and not hooks.outlives_release(r)
            )
            yield from self.run_hooks("post-delete", candidates)

    def run_hooks(self, event: str, resources: Iterable[Resource], *, run: bool = True) -> Plan:
        """Without `run` a hook is only probed, even if it has the user's own image."""
        due = hooks.hooks_for(event, resources)
        for hook in due:
            if hooks.is_deleted_before_creation(hook):
                yield from self._delete([hook])
            self._present[hook.ref] = {hook.id: hook}
            yield from self._write([hook], start=False)
            yield self._probe([hook], hook=event)
            runnable = filter(self._really_runs, pod_templates([hook]) if run else ())
            yield from (RunHook(each, self._rotated) for each in runnable)
        yield from self._delete(filter(hooks.is_deleted_on_success, reversed(due)))

    def _update_to(self, wanted: list[Resource]) -> Plan:
        yield from self._apply(wanted)
        kept = {each.ref for each in wanted}
        dropped = (each for each in self._lasting if each.ref not in kept)
        yield from self._delete(each for each in dropped if not hooks.outlives_release(each))
        self._lasting = wanted

    def _apply(self, resources: Iterable[Resource]) -> Plan:
        changed = []
        for each in resources:
            namesakes = self._present.setdefault(each.ref, {})
            if each.id not in namesakes or namesakes[each.id].body != each.body:
                changed.append(each)
            namesakes[each.id] = each
        if changed:
            yield from self._write(changed)

    def _write(self, resources: Sequence[Resource], *, start: bool = True) -> Plan:
        """The kubelet trusts a secret that has pulled before, whatever it holds by now."""
        yield Apply(resources, start)
        logins = {r.ref: parse_secret(r.body).auths for r in resources if r.is_a("Secret")}
        if any(self._logins.get(ref) not in (None, (), now) for ref, now in logins.items()):
            yield EvictImages()
        self._logins |= logins

    def _remove_leftovers(self, may_not_happen: Callable[[str], bool]) -> Plan:
        """A release may never be tested or upgraded, so nothing may rely on what those leave."""
        kept = self._installed | {each.ref for each in self._lasting}
        yield from self._delete(
            hook
            for ref, namesakes in list(self._present.items())
            if ref not in kept
            for hook in namesakes.values()
            if hook.is_a(*DECIDE_A_PULL) and (events := hooks.events(hook))
            if all(map(may_not_happen, events))
        )

    def _delete(self, resources: Iterable[Resource]) -> Plan:
        if present := [each for each in resources if self._present.pop(each.ref, None)]:
            yield Delete(present)

    def _probe(
        self, resources: Iterable[Resource], hook: str = "", *, retry: bool = False
    ) -> Probe:
        phase = Phase(hook, self._rotated, retry)
        return Probe([(each, phase) for each in pod_templates(resources)])


def _lasting(revision: Revision) -> list[Resource]:
    return [*hooks.in_install_order(revision.resources), *hooks.by_kind(revision.applied)]
