"""Writes an audit's headline, and its notes on what was assumed, skipped or not seen."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence

from kindpull._analysis.idle_flags import idle_flags
from kindpull._analysis.notes import Note, Topic
from kindpull._analysis.privacy import Privacy
from kindpull._analysis.registry_verdict import registry_notes
from kindpull._audit.auditor import Auditor
from kindpull._audit.verdicts import ContainerVerdict, Reason
from kindpull._config.codes import Ignore
from kindpull._config.options import AuditOptions
from kindpull._objects.images import Reference
from kindpull._objects.resources import Ref
from kindpull._report.digest import many
from kindpull._report.model import Status


def headline(reasons: Mapping[Ref, Reason], *, is_complete: bool) -> str:
    if not reasons:
        return "No workload was found, so nothing was audited."
    counts = Counter(reasons.values())
    breaks = (Reason.WILL_BREAK, Reason.NEXT_POD_BREAKS)
    breaking = [ref for ref, why in reasons.items() if why in breaks]
    unknown = sum(count for why, count in counts.items() if why.status is Status.NOT_TESTED)
    first = f"No workload {'breaks' if is_complete and not unknown else 'is known to break'}"
    if failing := sum(count for why, count in counts.items() if why.status is Status.DENIED):
        first = f"{many(failing, 'workload')} cannot pull already, and no other is known to break"
    if breaking:
        namespaces = many(len({each.namespace for each in breaking}), "namespace")
        first = f"{many(len(breaking), 'workload')} in {namespaces} will break"
    others = {
        "Failing already": counts[Reason.FAILING_NOW],
        "Image not found": counts[Reason.IMAGE_NOT_FOUND],
        "Holding a stale secret": counts[Reason.NEEDS_RESTART] + counts[Reason.OUTDATED_SECRETS],
        "Cannot tell": unknown,
        "Fine": counts[Reason.PRELOADED] + counts[Reason.OK],
    }
    rest = " ".join(f"{words}: {count}." for words, count in others.items() if count)
    return f"{first} once the kubelet verifies pull credentials.\n{rest}".strip()


def audit_notes(
    auditor: Auditor,
    verdicts: Sequence[ContainerVerdict],
    options: AuditOptions,
    used_ignores: Container[Ignore],
) -> Iterator[Note]:
    images = {each.container.image for each in verdicts if each.diagnosis}
    yield from (Note(Topic.NOT_SEEN, each) for each in _not_seen(auditor, options))
    yield from (Note(Topic.NODE_CREDENTIALS, glob) for glob in options.node_credentials)
    public = (each for each in images if auditor.privacy.classify(each) is Privacy.PUBLIC)
    if hosts := sorted({Reference.parse(each).host for each in public}):
        yield Note(Topic.TAKEN_AS_PUBLIC, ", ".join(hosts))
    yield from registry_notes(auditor.online.privacy, sorted(auditor.online.images))
    if auditor.snapshot.static_pods:
        yield Note(Topic.LEFT_ALONE, f"static pods: {auditor.snapshot.static_pods}")
    preloaded = {each.container.image for each in verdicts if each.reason is Reason.PRELOADED}
    yield from (Note(Topic.LEFT_ALONE, f"{each}, which is preloaded") for each in sorted(preloaded))
    yield from idle_flags(options, images, used_ignores)


def _not_seen(auditor: Auditor, options: AuditOptions) -> Iterator[str]:
    snapshot = auditor.snapshot
    listed = (each for each in snapshot.listed_secrets() if options.covers(each.namespace))
    if count := sum(auditor.credentials.is_unread(each.namespace, each.name) for each in listed):
        remedy = "Add them to the dump" if options.dumps else "Pass --read-secrets"
        untried = "No registry was asked about their logins. " * options.online
        yield (
            f"Pull secrets: {count}. Each is taken to suit the registries whose images its pods "
            f"run, unless the kubelet has complained. {untried}{remedy} to be sure."
        )
    if snapshot.is_partial:
        yield "Other namespaces, whose secrets might show that an image is private."
    if options.dumps:
        kinds = {
            "Pods, so only templates were judged.": snapshot.groups or snapshot.static_pods,
            "Deployments, CronJobs or the like, so one with no pod is missed.": snapshot.owners,
            "ServiceAccounts, so a change in what they lend is missed.": snapshot.accounts,
        }
        yield from (f"The dump has no {what}" for what, found in kinds.items() if not found)
