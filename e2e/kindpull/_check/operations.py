"""What Helm and Argo CD do in each operation, as steps: hooks, the objects, and hooks again."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

from kindpull._analysis.outcomes import Phase, Rotation
from kindpull._charts import argo_cd, hooks
from kindpull._check.cluster_contents import ClusterContents
from kindpull._check.revision import Revision
from kindpull._executors.steps import (
    DECIDE_A_PULL,
    After,
    AwaitOperators,
    DeleteSecrets,
    EvictImages,
    Plan,
    Probe,
    RevokeLogins,
    RunHook,
)
from kindpull._objects.credentials import Credentials
from kindpull._objects.inventory import Inventory
from kindpull._objects.pods import PodTemplate
from kindpull._objects.pull_secrets import SecretName
from kindpull._objects.resources import Ref, Resource


class Operations:
    def __init__(
        self,
        really_runs: Callable[[PodTemplate], bool],
        skipped_hooks: frozenset[str] = frozenset(),
        *,
        has_operators: bool,
    ) -> None:
        self._really_runs, self._has_operators = really_runs, has_operators
        self._skipped_hooks = skipped_hooks
        self._contents, self._inventory = ClusterContents(), Inventory(())
        self._installed: set[Ref] = set()
        """What the install left on the cluster."""
        self._rotated = False
        self.old: Revision | None = None
        """The version that the release is upgraded from, once that is installed."""
        self._old_by_hand: Sequence[SecretName] = ()

    def install_old(self, revision: Revision, by_hand: Sequence[SecretName]) -> Plan:
        self.old, self._old_by_hand = revision, by_hand
        return self.install(revision)

    def upgrade_old(self, revision: Revision) -> Plan:
        """Until the objects are written, a hook meets those of the old version."""
        assert self.old
        contents, resources = self._contents, revision.resources
        self._inventory = revision.inventory
        if revision.is_for_helm:
            yield from self._run_hooks("pre-upgrade", resources)
        defined = {SecretName(r.namespace, r.name) for r in resources if r.is_a("Secret")}
        if taken_over := [each for each in dict.fromkeys(self._old_by_hand) if each in defined]:
            yield DeleteSecrets(taken_over)
        if not revision.is_for_helm:
            yield from self._sync(revision, run=True)
        yield from contents.update_to(_with_applied(revision))
        yield from self._probe_lasting()
        if revision.is_for_helm:
            yield from self._run_hooks("post-upgrade", resources)
        if self._has_operators:
            yield AwaitOperators(After.UPGRADE)
        yield from self._probe_lasting(retry=True)
        outliving = contents.refs - {each.ref for each in revision.everything}
        left = self.old.inventory.templates_of(r for r in self.old.lasting if r.ref in outliving)
        yield Probe([(each, Phase()) for each in left])
        if revision.is_for_helm and revision.for_argo_cd:
            yield from self._sync(revision, run=False)
        self._installed = contents.refs

    def install(self, revision: Revision) -> Plan:
        contents, resources = self._contents, revision.resources
        self._inventory = revision.inventory
        if revision.is_an_application:  # it has no upgrade of its own: each sync runs these
            self._skipped_hooks |= {"pre-upgrade", "post-upgrade"}
        if revision.for_argo_cd or revision.is_an_application:
            yield from self._sync(revision, run=not revision.is_for_helm)
        if revision.is_for_helm:
            yield from contents.clear()
            yield from self._run_hooks("pre-install", resources)
        yield from contents.update_to(revision.lasting)
        yield from self._probe_lasting()
        if revision.is_for_helm:
            yield from self._run_hooks("post-install", resources)
        yield from contents.update_to(_with_applied(revision))
        yield self._probe(revision.applied, Phase())
        self._installed = contents.refs
        if self._has_operators:
            yield AwaitOperators(After.INSTALL)
        if revision.applied or self._has_operators or hooks.hooks_for("post-install", resources):
            yield from self._probe_lasting(retry=True)

    def test(self, resources: Sequence[Resource]) -> Plan:
        yield from self._run_hooks("test", resources)
        yield from self._remove_leftovers(lambda event: event == "test")

    def change(self, name: str, revision: Revision, more_hooks: Sequence[Resource] = ()) -> Plan:
        """Upgrade or roll back. Either puts back whatever a hook has deleted."""
        candidates, self._inventory = [*revision.resources, *more_hooks], revision.inventory
        before = list(self._run_hooks(f"pre-{name}", candidates))
        before += self._contents.update_to(_with_applied(revision))
        yield from before
        if before:
            yield from self._probe_lasting()
        if after := list(self._run_hooks(f"post-{name}", candidates)):
            yield from after
            yield from self._probe_lasting(retry=bool(before))

    def rotate(
        self,
        revision: Revision,
        by_hand: Sequence[SecretName],
        old_names: frozenset[str],
        old_logins: Collection[Credentials],
    ) -> Plan:
        """The old logins go once the upgrade is done, and so do the images that they pulled."""
        self._rotated, resources, self._inventory = True, revision.resources, revision.inventory
        yield Rotation(old_names)
        if hooks.hooks_for("pre-upgrade", resources):
            yield EvictImages()
            yield from self._run_hooks("pre-upgrade", resources)
        yield from self._contents.update_to(_with_applied(revision))
        yield DeleteSecrets(by_hand)
        yield RevokeLogins(old_logins)
        yield EvictImages()
        if not revision.is_for_helm:
            yield from self._sync(revision, run=True)
        yield from self._run_hooks("post-upgrade", resources)
        yield from self.test(resources)
        for name in ("upgrade", "rollback"):  # the next ones, which lack the old secrets
            yield from self._run_hooks(f"pre-{name}", resources, run=name != "upgrade")
            yield from self._contents.update_to(_with_applied(revision))
        yield from self._run_hooks("post-rollback", resources)
        if self._has_operators:
            yield AwaitOperators(After.ROTATION, old_names)
        yield from self._probe_lasting()

    def delete(self, revision: Revision, more_hooks: Sequence[Resource] = ()) -> Plan:
        candidates = [*revision.resources, *more_hooks]
        if any(hooks.hooks_for(event, candidates) for event in ("pre-delete", "post-delete")):
            yield from self._remove_leftovers(lambda event: not event.endswith("install"))
        yield from self._run_hooks("pre-delete", candidates)
        yield from self._run_phase("PreDelete", candidates)
        if hooks.hooks_for("post-delete", candidates) or argo_cd.waves("PostDelete", candidates):
            yield from self._contents.delete(
                r
                for r in revision.lasting
                if r.is_a(*DECIDE_A_PULL) and not hooks.outlives_release(r)
            )
            yield from self._run_hooks("post-delete", candidates)
            yield from self._run_phase("PostDelete", candidates)

    def install_again(self, revision: Revision) -> Plan:
        """Run the install hooks after a rotation. They come last, so as to mend nothing else."""
        has_any = any(
            hooks.hooks_for(f"{at}-install", revision.resources) for at in ("pre", "post")
        )
        if has_any and revision.is_for_helm:
            yield from self._run_hooks("pre-install", revision.resources, run=False)
            yield from self._contents.update_to(_with_applied(revision))
            yield from self._run_hooks("post-install", revision.resources, run=False)

    def _run_hooks(self, event: str, resources: Iterable[Resource], *, run: bool = True) -> Plan:
        """Run Helm's hooks. Without `run` each is only probed, even with the user's image."""
        due = [] if event in self._skipped_hooks else hooks.hooks_for(event, resources)
        for hook in due:
            if hooks.is_deleted_before_creation(hook):
                yield from self._contents.delete([hook])
            yield from self._contents.overwrite([hook])
            yield self._probe([hook], Phase(event))
            yield from self._really_run([hook] if run else [])
        yield from self._contents.delete(filter(hooks.is_deleted_on_success, reversed(due)))

    def _sync(self, revision: Revision, *, run: bool) -> Plan:
        for phase in ("PreSync", "Sync", "PostSync", "SyncFail"):
            yield from self._run_phase(phase, revision.resources, run=run and phase != "SyncFail")
        skipped = [each for wave in argo_cd.waves("Skip", revision.resources) for each in wave]
        yield self._probe(skipped, Phase(by_argo_cd=True))  # someone applies them by other means
        yield from self._contents.delete(filter(argo_cd.is_deleted_on_success, revision.resources))

    def _run_phase(self, phase: str, resources: Sequence[Resource], *, run: bool = True) -> Plan:
        for wave in argo_cd.waves(phase, resources):
            own_hooks = list(filter(argo_cd.is_hook, wave))
            others = [each for each in wave if not argo_cd.is_hook(each)]
            if own_hooks:
                yield from self._contents.overwrite(own_hooks)
            yield from self._contents.apply(others, start=run)
            yield self._probe(own_hooks, Phase(phase, by_argo_cd=True))
            yield self._probe(filter(argo_cd.holds_up_its_wave, others), Phase(by_argo_cd=True))
            yield from self._really_run(own_hooks if run else [])

    def _really_run(self, due: Iterable[Resource]) -> Plan:
        runnable = filter(self._really_runs, self._inventory.templates_of(due))
        yield from (RunHook(each, self._rotated) for each in runnable)

    def _remove_leftovers(self, may_not_happen: Callable[[str], bool]) -> Plan:
        """A release may never be tested or upgraded, so nothing may rely on what those leave."""
        kept = self._installed | {each.ref for each in self._contents.lasting}
        yield from self._contents.delete_if(
            lambda each: (
                each.ref not in kept
                and bool(hooks.events(each))
                and all(map(may_not_happen, hooks.events(each)))
            )
        )

    def _probe_lasting(self, *, retry: bool = False) -> Plan:
        yield self._probe(self._contents.lasting, Phase(retry=retry))

    def _probe(self, resources: Iterable[Resource], phase: Phase) -> Probe:
        phase = replace(phase, rotated=self._rotated)
        return Probe([(each, phase) for each in self._inventory.templates_of(resources)])


def _with_applied(revision: Revision) -> list[Resource]:
    return [*revision.lasting, *hooks.by_kind(revision.applied)]
