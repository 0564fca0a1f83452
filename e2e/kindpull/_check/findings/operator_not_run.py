"""operator-not-run: a workload may create pods, and those were not seen."""

import textwrap
from collections.abc import Iterator

from kindpull._check import hooks
from kindpull._check.findings.base import finding, listing
from kindpull._check.options import Code
from kindpull._check.resources import Resource
from kindpull._check.trial.record import Record
from kindpull._check.workloads import containers, pod_spec, service_account
from kindpull._report.model import Finding, Severity


def find(record: Record) -> Iterator[Finding]:
    lasting = {_account(each) for each in record.workloads.values() if not hooks.events(each)}
    for ref, kinds in record.operators.items():
        workload, trouble = record.workloads[ref], record.troubles.get(ref)
        if ref in record.started and trouble is None:
            continue
        if hooks.events(workload) and _account(workload) in lasting:
            continue  # it borrows the operator's account, and those rights were not meant for it
        spec = pod_spec(workload)
        may = (
            f'Its ServiceAccount "{service_account(spec)}" may create '
            f"{listing(f'{kind}s' for kind in kinds)}"
        )
        accept = f"If it creates none that matter, pass --ignore {Code.OPERATOR_NOT_RUN}:{ref}."
        if trouble is None:
            images = [each.image for each in containers(spec)]
            main = images[len(spec.get("initContainers") or ()) :][:1] or ["IMAGE"]
            message = f"{may}, and it was not really run, so those are not checked."
            fix = f"Pass --image {main[0]}[=LOCAL], and --apply what triggers it. {accept}"
        else:
            log = f"Its log ends:\n{textwrap.indent(trouble.log, '  ')}"
            message = (
                f"{may}, and it {trouble.what}.\n{log if trouble.log else 'Its log is empty.'}"
            )
            if "created no" in trouble.what:
                fix = f"Pass the resources that trigger it with --apply. {accept}"
            else:
                fix = "Make it able to run with no GPU and no network, and check again."
        yield finding(
            Code.OPERATOR_NOT_RUN,
            Severity.WARNING,
            workload,
            message,
            fix,
            near=("serviceAccountName",),
            evidence=trouble.evidence if trouble else None,
        )


def _account(workload: Resource) -> tuple[str, str]:
    return workload.namespace, service_account(pod_spec(workload))
