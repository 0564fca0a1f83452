"""A webhook that really runs, and injects a sidecar. Its TLS server is conda-forge's socat."""

import base64

import pytest

from kindpull._docker.engine import architecture
from kindpull._host import packages
from kindpull._registry.oci import Blueprint, write_layer
from support.objects import deployment, job, pod, resource, stream, write_files
from support.operators import SCRIPTS, archived, operator_objects, saved

pytestmark = pytest.mark.slow

PLATFORMS = {"amd64": "linux-64", "arm64": "linux-aarch64"}
ADMISSION = "admissionregistration.k8s.io/v1"
SIDECAR = "registry.example.com/proxy:1"
PUBLIC = "public.example/app:1"


@pytest.fixture(scope="module")
def image(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("injector")
    programs = packages.install(["socat"], "1.8.1.3", PLATFORMS[architecture()])
    libraries = (programs.parent / "lib").glob("lib*.so.[0-9]")
    files = {f"opt/lib/{each.name}": each for each in libraries}
    for name in ("libutil.so.1", "librt.so.1", "libdl.so.2", "libpthread.so.0"):  # of glibc
        encoded = cluster.control_plane.run("sh", "-c", f"base64 /usr/lib/*/{name}")
        files[f"opt/lib/{name}"] = base64.b64decode(encoded)
    files |= {"opt/bin/socat": programs / "socat", "bin/main": SCRIPTS / "injector.sh"}
    layers = [*cluster.blueprint("bash", "base64").layers, write_layer(folder / "layer", files)]
    made = Blueprint.of(
        layers,
        architecture(),
        Cmd=["bash", "/bin/main"],
        Env=["PATH=/bin:/opt/bin", "LD_LIBRARY_PATH=/opt/lib"],
    )
    return f"--image=registry.example.com/injector={saved(made, folder / 'image.tar')}"


def injector(delay):
    server = deployment(
        "injector",
        "registry.example.com/injector:1",
        secrets=["regcred"],
        volumes=[{"name": "tls", "secret": {"secretName": "tls"}}],
    )
    server["spec"]["template"]["spec"]["containers"][0] |= {
        "env": [{"name": "DELAY", "value": str(delay)}, {"name": "IMAGE", "value": SIDECAR}],
        "volumeMounts": [{"name": "tls", "mountPath": "/tls"}],
    }
    hook = {
        "name": "inject.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Ignore",
        "clientConfig": {"service": {"namespace": "mesh", "name": "injector", "port": 8443}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "apps"}},
        "rules": [
            {
                "apiGroups": ["", "apps"],
                "apiVersions": ["v1"],
                "operations": ["CREATE"],
                "resources": ["pods", "deployments"],
            }
        ],
    }
    certificate = {"secretName": "tls", "dnsNames": ["injector.mesh.svc"]}
    return stream(
        server,
        resource(
            "v1", "Service", "injector", spec={"selector": {"app": "x"}, "ports": [{"port": 8443}]}
        ),
        resource("cert-manager.io/v1", "Certificate", "injector", spec=certificate),
        resource(
            ADMISSION,
            "MutatingWebhookConfiguration",
            "mesh",
            webhooks=[hook],
        ),
    )


@pytest.fixture
def checking(observe, image, tmp_path):
    apps = [
        deployment("plain", PUBLIC, namespace="apps"),
        deployment("own-secret", PUBLIC, namespace="apps", secrets=["regcred"]),
        pod("given-secret", namespace="apps", annotations={"inject": "with-secret"}),
        pod("fails", PUBLIC, namespace="apps", annotations={"inject": "fail"}, secrets=["regcred"]),
        pod("mirrored", "old.example/app:1", namespace="apps", annotations={"inject": "mirror"}),
        deployment("elsewhere", PUBLIC, namespace="other"),
    ]
    for name in ("if-owned", "workload"):
        apps.append(
            deployment(name, PUBLIC, namespace="apps", priorityClassName="system-node-critical")
        )
        apps[-1]["spec"]["template"]["metadata"]["annotations"] = {"inject": name}
    (tmp_path / "apps.yaml").write_text(stream(*apps))
    usual = ["-n=mesh", "--secret=regcred", "--secret=apps/regcred", f"--public={PUBLIC}"]
    usual += [image, f"--apply={tmp_path / 'apps.yaml'}"]
    return lambda delay, *flags: observe("-", *usual, *flags, stdin=injector(delay))


def test_pods_are_judged_as_a_slow_webhook_leaves_them(checking, contents):
    before = contents()

    checked = checking(delay=8)

    assert checked.codes() == {
        ("Deployment/plain", "no-pull-secret"),
        ("Deployment/if-owned", "no-pull-secret"),
        ("Deployment/workload", "no-pull-secret"),
        ("Pod/fails", "image-not-checked"),
    }
    message = checked.finding("Deployment/plain", "no-pull-secret")["message"]
    assert f'cannot pull {SIDECAR}.\nA webhook adds "proxy"' in message
    assert (
        "inject.example.com failed" in checked.finding("Pod/fails", "image-not-checked")["message"]
    )
    with_it = {n for n, each in checked.workloads.items() if len(each["containers"]) == 2}
    assert with_it > {"Deployment/own-secret", "Pod/given-secret"}
    assert "Deployment/elsewhere" not in with_it
    assert "Certificate/injector" in checked.notes
    assert contents() - before == set()


def test_a_webhook_that_never_answers_is_no_pass(checking):
    checked = checking(9999, "--timeout=20", "--ignore=no-pull-secret", f"--public={SIDECAR}")

    message = checked.finding("Deployment/injector", "operator-not-run")["message"]
    assert checked.code == 4
    assert all(each in message for each in ("inject.example.com", "refused", "cache is warm"))


def test_an_operators_webhook_with_no_server_leaves_what_it_guards_unchecked(
    observe, cluster, tmp_path
):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"]}
    hook = {
        "name": "dead.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"namespace": "default", "name": "absent"}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "apps"}},
        "rules": [rule | {"resources": ["pods", "services"]}],
    }
    made = resource(ADMISSION, "MutatingWebhookConfiguration", "dead", webhooks=[hook])
    script = f"HOME=/tmp kubectl apply --validate=false -f - <<END\n{stream(made)}END"
    service = resource("v1", "Service", "a", "apps", spec={"ports": [{"port": 80}]})
    write_files(
        tmp_path,
        {
            "register.sh": script,
            "apps.yaml": stream(service, deployment("a", PUBLIC, namespace="apps")),
        },
    )
    archive = archived(cluster, tmp_path / "register.sh", tmp_path / "image.tar")
    registering = job(
        "register",
        "registry.example.com/register:1",
        account="register",
        secrets=["regcred"],
        annotations={"helm.sh/hook": "post-install"},
    )
    flags = [f"--image=registry.example.com/register={archive}", f"--public={PUBLIC}"]
    flags += [f"--apply={tmp_path / 'apps.yaml'}", "--timeout=20"]

    checked = observe("-", *flags, stdin=stream(*operator_objects("register")[:2], registering))

    assert checked.codes() == {
        (each, "image-not-checked") for each in ("Service/a", "Deployment/a")
    }
