"""Short ways to write the objects and charts of a test."""

import base64
import json

import yaml

DOCKER_CONFIG_JSON = "kubernetes.io/dockerconfigjson"
IMAGE = "r.example/app:1"


def resource(api_version, kind, name, namespace=None, annotations=None, labels=None, **fields):
    given = {"name": name, "namespace": namespace, "annotations": annotations, "labels": labels}
    metadata = {key: value for key, value in given.items() if value is not None}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def named(*names):
    return [{"name": name} for name in names]


def pod_spec(*images, secrets=(), account=None, policy=None, **fields):
    containers = [
        {"name": f"c{number}", "image": image, "imagePullPolicy": policy}
        for number, image in enumerate(images or [IMAGE])
    ]
    spec = {"containers": containers, "serviceAccountName": account}
    return spec | {"imagePullSecrets": named(*secrets)} | fields


def pod(name, *images, namespace=None, annotations=None, **spec):
    return resource("v1", "Pod", name, namespace, annotations, spec=pod_spec(*images, **spec))


def deployment(name, *images, kind="Deployment", namespace=None, annotations=None, **spec):
    template = {"metadata": {"labels": {"app": "x"}}, "spec": pod_spec(*images, **spec)}
    body = {"selector": {"matchLabels": {"app": "x"}}, "template": template}
    return resource("apps/v1", kind, name, namespace, annotations, spec=body)


def job(name, *images, namespace=None, annotations=None, **spec):
    template = {"spec": pod_spec(*images, **{"restartPolicy": "Never", **spec})}
    return resource("batch/v1", "Job", name, namespace, annotations, spec={"template": template})


def account(name, *secrets, namespace=None, annotations=None):
    listed = named(*secrets)
    return resource("v1", "ServiceAccount", name, namespace, annotations, imagePullSecrets=listed)


def login(username="robot", password="example-only"):
    return {"username": username, "password": password}


def ecr_token(expiration):
    fields = {"payload": "made-up", "datakey": "made-up", "version": "2", "expiration": expiration}
    return base64.b64encode(json.dumps(fields).encode()).decode()


def jwt(**claims):
    parts = (json.dumps(each).encode() for each in ({"alg": "RS256"}, claims, "made-up"))
    return ".".join(base64.urlsafe_b64encode(each).decode().rstrip("=") for each in parts)


def secret(name, auths=None, type=DOCKER_CONFIG_JSON, namespace=None, annotations=None):
    auths = {"r.example": login()} if auths is None else auths
    if type == "kubernetes.io/dockercfg":
        content = {".dockercfg": json.dumps(auths)}
    else:
        content = {".dockerconfigjson": json.dumps({"auths": auths})}
    return resource("v1", "Secret", name, namespace, annotations, type=type, stringData=content)


def hook(events, weight=None, delete=None):
    given = {"hook": events, "hook-weight": weight, "hook-delete-policy": delete}
    return {f"helm.sh/{key}": str(value) for key, value in given.items() if value is not None}


def definition(kind, properties, group="example.com", scope="Namespaced", **spec_schema):
    spec = {"type": "object", "properties": properties, **spec_schema}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    plural = f"{kind.lower()}s"
    body = {
        "group": group,
        "scope": scope,
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    version = "apiextensions.k8s.io/v1"
    return resource(version, "CustomResourceDefinition", f"{plural}.{group}", spec=body)


def stream(*objects):
    """As YAML documents, which no `}}` keeps from being a template too."""
    return "".join(f"---\n{json.dumps(each, indent=1)}\n" for each in objects)


def template(name, *images, when=None, **spec):
    """A Deployment of a chart. With `keyed`, it takes its secrets from the usual key."""
    is_keyed = spec.pop("keyed", False)
    text = f"---\n{yaml.safe_dump(deployment(name, *images, **spec))}"
    if is_keyed:
        text = text.replace("Secrets: []", "Secrets: {{ toJson .Values.imagePullSecrets }}")
    return f"{{{{- if {when} }}}}\n{text}{{{{- end }}}}\n" if when else text


def project(*releases, **shared):
    """The text of a kindpull.toml."""

    def lines(table):
        return "".join(f"{k.replace('_', '-')} = {json.dumps(v)}\n" for k, v in table.items())

    return lines(shared) + "".join(f"\n[[release]]\n{lines(each)}" for each in releases)


def write_files(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(content)
    return folder


def write_chart(folder, files, values=""):
    described = f"apiVersion: v2\nname: {folder.name}\nversion: 1.0.0\n"
    return write_files(folder, {"Chart.yaml": described, "values.yaml": values, **files})
