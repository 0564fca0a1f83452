"""Asks Kyverno's CLI what its policies make of some objects. It is given no cluster."""

import json
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kindpull._config.settings import Settings
from kindpull._config.tools import KYVERNO
from kindpull._host.commands import CommandError, run
from kindpull._host.documents import as_yaml, parse
from kindpull._host.errors import UsageError
from kindpull._objects.labels import Namespaces
from kindpull._objects.policies.rule import Rule
from kindpull._objects.resources import Resource, stub
from kindpull._objects.trees import Tree, mapping, mappings, text, with_value

_WITNESS = "kindpull-witness"
_WITNESS_RULE = {
    "name": _WITNESS,
    "match": {"any": [{"resources": {"kinds": ["*"]}}]},
    "validate": {"pattern": {"metadata": {"name": "*"}}},
}
"""The CLI drops a bad policy or object silently. This rule's result shows that it has not."""
_PRINTED = re.compile(
    r"^policy (\S+) applied to (.*):\n((?s:.*?))\n---\n+(Mutation|Generate):", re.M
)
_REPORT = re.compile(r'\{"kind":"(?:Cluster|Policy)\w*Report".*$', re.M)
_AUTOGEN = "pod-policies.kyverno.io/autogen-controllers"


@dataclass
class Answer:
    """What became of one object. Policies are given by name."""

    body: Tree
    made: list[tuple[str, Tree]] = field(default_factory=list)
    applied: set[str] = field(default_factory=set)
    errors: dict[str, str] = field(default_factory=dict)
    tried: set[str] = field(default_factory=set)

    def failure(self, rule: Rule, *, is_matched: bool = True) -> str:
        """Say why a rule's effect is unknown, or nothing if it is known.

        An error is not quoted for a policy that generates, since that may hold a login.
        """
        name = rule.policy.name
        is_lost = _WITNESS not in self.tried or (is_matched and name not in self.tried)
        if rule.makes is not None:
            is_lost |= name in self.applied and all(name != maker for maker, _ in self.made)
        if not (is_lost or name in self.errors):
            return ""
        said = self.errors.get(name, "").partition("\n")[0] * (rule.makes is None)
        return f"Kyverno's CLI fails on {rule.policy.ref}" + f": {said}" * bool(said)


@dataclass(frozen=True)
class Kyverno:
    settings: Settings
    rules: Sequence[Rule]
    exceptions: Sequence[Resource]
    namespaces: Namespaces
    known: dict[str, dict[str, Answer]]
    """The answers so far, for each set of policies."""

    def ask(self, bodies: Sequence[Tree]) -> list[Answer]:
        """Run the CLI once, on those of the objects that it has not yet been asked about."""
        files = {
            "policies.yaml": _policies(self.rules),
            "exceptions.yaml": [_bare(each, each.body.get("spec")) for each in self.exceptions],
            "values.yaml": [_values(self.namespaces)],
        }
        known = self.known.setdefault(json.dumps(files, sort_keys=True), {})
        keys = [json.dumps(each, sort_keys=True) for each in bodies]
        if new := {k: body for k, body in zip(keys, bodies, strict=True) if k not in known}:
            sent = [with_value(e, ("metadata", "uid"), f"u{n}") for n, e in enumerate(new.values())]
            answers = _read(self._run(files | {"objects.yaml": sent}), sent, self.rules)
            known |= zip(new, answers, strict=True)
        return [known[each] for each in keys]

    def _run(self, files: dict[str, list[Tree]]) -> str:
        command: list[str | Path] = [KYVERNO.path(self.settings), "apply", "policies.yaml"]
        command += ["--resource=objects.yaml", "--values-file=values.yaml", "--continue-on-fail"]
        command += ["--policy-report", "--output-format=json"]
        command += ["--exception=exceptions.yaml"] * bool(self.exceptions)
        with tempfile.TemporaryDirectory(prefix="kindpull-") as folder:
            for name, documents in files.items():
                Path(folder, name).write_text("---\n".join(map(as_yaml, documents)), "utf-8")
            own = {"HOME": folder, "TMPDIR": folder, "KUBECONFIG": os.devnull, "GOGC": "400"}
            try:
                return run(
                    command,
                    timeout=max(self.settings.timeout, 60),
                    env={**dict.fromkeys(os.environ), **own},
                    cwd=Path(folder),
                    good_codes=(0, 1),  # it exits with 1 if any rule errs on any object
                )
            except CommandError:
                return ""


def _policies(rules: Sequence[Rule]) -> list[Tree]:
    own = {"background": False, "rules": [_WITNESS_RULE]}
    found = [stub("kyverno.io/v1", "ClusterPolicy", _WITNESS, spec=own)]
    for policy in dict.fromkeys(each.policy for each in rules):
        bodies = [each.body for each in rules if each.policy is policy]
        if policy.group != "kyverno.io":
            found.append(_bare(policy, bodies[0]))
            continue
        how_many = text(policy.body, "spec", "applyRules") or "All"
        spec = {"background": False, "applyRules": how_many, "rules": [*bodies, _WITNESS_RULE]}
        found.append(_bare(policy, spec))
    return found


def _bare(policy: Resource, spec: object) -> Tree:
    is_namespaced = policy.kind.startswith(("Policy", "Namespaced"))
    namespace = policy.namespace * is_namespaced
    body = stub(policy.api_version, policy.kind, policy.name, namespace, spec=spec)
    if controllers := policy.annotation(_AUTOGEN):
        body["metadata"]["annotations"] = {_AUTOGEN: controllers}
    return body


def _values(namespaces: Namespaces) -> Tree:
    """A ClusterPolicy reads the labels from one list, and a MutatingPolicy from the other."""
    own = [{"name": name, "labels": labels} for name, labels in namespaces.items()]
    objects = [{"apiVersion": "v1", "kind": "Namespace", "metadata": each} for each in own]
    body = stub("cli.kyverno.io/v1alpha1", "Values", "values")
    return body | {"namespaceSelector": own, "namespaces": objects}


def _read(output: str, sent: Sequence[Tree], rules: Sequence[Rule]) -> Iterable[Answer]:
    answers = {text(each, "metadata", "uid"): Answer(each) for each in sent}
    paths: dict[str, list[Answer]] = {}
    for each in answers.values():
        namespace, name = (text(each.body, "metadata", key) for key in ("namespace", "name"))
        paths.setdefault(f"{namespace or 'default'}/{each.body['kind']}/{name}", []).append(each)
        # A GeneratingPolicy leaves no trace on what it does not match.
        each.tried = {r.policy.name for r in rules if r.policy.kind.endswith("GeneratingPolicy")}
    try:
        for policy, path, printed, what in _PRINTED.findall(output):
            body = mapping([each.data for each in parse(printed, "Kyverno's output")], 0)
            if what == "Generate":
                for each in paths.get(path, ()):
                    each.made.append((policy, body))
            elif not body:  # an error empties the object, for the later policies too
                for each in paths.get(path, ()):
                    each.errors = each.errors or {policy: ""}
            elif answer := answers.get(text(body, "metadata", "uid")):
                answer.body = body
                answer.tried.add(policy)
        reports = list(map(json.loads, _REPORT.findall(output)))
    except (UsageError, ValueError):
        reports = []
    for result in (each for report in reports for each in mappings(report, "results")):
        if answer := answers.get(text(result, "resources", 0, "uid")):
            _record(result, answer)
    return answers.values()


def _record(result: Tree, answer: Answer) -> None:
    policy = text(result, "policy").rpartition("/")[2]
    answer.tried.add(policy)
    if text(result, "rule").endswith(_WITNESS):
        return
    if result.get("result") == "pass":
        answer.applied.add(policy)
    elif result.get("result") != "skip":
        answer.errors[policy] = text(result, "message")
