"""The manual's CronJob suits a real API server, and its command works with its account's token."""

import base64
import re
from pathlib import Path

import yaml

from support.in_pod import as_in_a_pod

MANUAL = (Path(__file__).parents[2] / "docs/audit.md").read_text()
[ROLE] = re.findall(r"(?s)```yaml\n([^`]*kind: ClusterRole\n.*?)```", MANUAL)
[OBJECTS] = re.findall(r"(?s)<<'EOF'\n(.*?)EOF\n", MANUAL)


def test_the_manuals_cronjob_audits_its_own_cluster(sandbox, cluster, tmp_path):
    def dry_run(item):
        (tmp_path / "item.yaml").write_text(yaml.safe_dump(item))
        flags = "--dry-run=server", "--validate=strict", f"--filename={tmp_path / 'item.yaml'}"
        assert "created" in sandbox.kubectl("create", *flags)

    dry_run(next(yaml.safe_load_all(OBJECTS)))  # the sandbox then stands for that namespace
    own = f"{ROLE}---\n{OBJECTS}".replace("kindpull-audit", sandbox.namespace)
    role, _, account, binding, cronjob = yaml.safe_load_all(own)
    cronjob["spec"]["suspend"] = True
    sandbox.apply([role, account, binding, cronjob])
    sandbox.kubectl(
        "label", "ns", sandbox.namespace, "pod-security.kubernetes.io/enforce=restricted"
    )
    spec = cronjob["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    dry_run({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec})
    api = yaml.safe_load(cluster.home.kubeconfig.read_text())["clusters"][0]["cluster"]
    files = {
        "token": sandbox.kubectl("create", "token", spec["serviceAccountName"]).strip(),
        "ca.crt": base64.b64decode(api["certificate-authority-data"]).decode(),
        "namespace": sandbox.namespace,
    }
    [container] = spec["containers"]
    env = {each["name"]: each["value"].replace("/tmp", str(tmp_path)) for each in container["env"]}

    _, report = as_in_a_pod(container["command"][1:], api["server"], files, tmp_path, env)

    assert (report["cluster"]["name"], bool(report["error"])) == ("in-cluster", False)
    assert [each for each in report["findings"] if each["kind"] == "Namespace"] == []
    found = [each for each in report["workloads"] if each["namespace"] == sandbox.namespace]
    assert [(each["kind"], each["name"]) for each in found] == [("CronJob", "audit")]
