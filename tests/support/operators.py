"""The images and objects of the tests' own operators."""

from pathlib import Path

from kindpull._registry.oci import write_archive
from kindpull._testing.images import scripted
from support.objects import account, deployment, resource

SCRIPTS = Path(__file__).parents[1] / "operators"
RBAC = "rbac.authorization.k8s.io"


def saved(image, path):
    with path.open("wb") as file:
        write_archive(file, {"local.test/image:1": image})
    return path


def archived(cluster, script, path):
    with scripted(cluster, script) as image:
        return saved(image, path)


def image_flag(cluster, name, folder):
    archive = archived(cluster, SCRIPTS / f"{name}.sh", folder / f"{name}.tar")
    return f"--image=registry.example.com/{name}={archive}"


def operator_objects(name, **spec):
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "default"}],
    }
    image = f"registry.example.com/{name}:1"
    return [
        account(name),
        resource(f"{RBAC}/v1", "ClusterRoleBinding", name, **binding),
        deployment(name, image, account=name, **{"secrets": ["regcred"], **spec}),
    ]
