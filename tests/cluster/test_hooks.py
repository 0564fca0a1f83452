"""`sandbox.install` and a chart's hooks, under the real Helm."""

import json

import pytest

from support.objects import hook, job, pod, resource, stream, write_chart


def test_a_denied_hook_fails_the_install_at_once_and_a_mended_one_completes(
    cluster, sandbox, tmp_path
):
    image, regcred = sandbox.private_image().name, sandbox.pull_secret().name
    role = resource("rbac.authorization.k8s.io/v1", "ClusterRole", sandbox.namespace)

    def chart(*secrets):
        migrate = job(
            "migrate", image, annotations=hook("post-install,post-upgrade"), secrets=secrets
        )
        migrate["spec"]["template"]["spec"]["containers"][0]["command"] = ["/app/migrate"]
        idle = pod(
            "idle", image, annotations=hook("pre-upgrade"), secrets=secrets, restartPolicy="Never"
        )
        return write_chart(tmp_path / "app", {"templates/all.yaml": stream(role, migrate, idle)})

    with pytest.raises(AssertionError) as failure:
        sandbox.install(chart())

    said = str(failure.value)
    assert said.startswith(
        "Expected the post-install,post-upgrade hook Job/migrate to get its image"
    )
    assert "Likely cause: The pod names no pull secret" in said
    assert "kindpull.dev/temporary" in cluster.api.current(role)["metadata"]["labels"]
    (denied,) = sandbox.workload("Job", "migrate").pods
    assert denied["status"]["phase"] == "Pending"

    sandbox.install(chart(regcred))

    assert sandbox.workload("Job", "migrate").manifest["status"]["succeeded"] == 1
    assert sandbox.workload("Pod", "idle").manifest["status"]["phase"] == "Succeeded"


def test_a_hook_on_an_image_with_a_script_runs_that_script(sandbox, tmp_path):
    (tmp_path / "hook.sh").write_text("echo migrated")
    images = sandbox.public_image(script=tmp_path / "hook.sh").name, sandbox.public_image().name
    both = pod("both", *images, annotations=hook("pre-install"), restartPolicy="Never")

    sandbox.install(
        write_chart(tmp_path / "app", {"templates/hook.yaml": json.dumps(both, indent=1)})
    )

    assert sandbox.workload("Pod", "both").logs() == "migrated\n"
