"""Short ways to write admission policies."""

from support.objects import named, resource


def cluster_policy(name, *rules, namespace=None, **spec):
    numbered = [{"name": f"r{number}"} | each for number, each in enumerate(rules)]
    kind = "Policy" if namespace else "ClusterPolicy"
    return resource("kyverno.io/v1", kind, name, namespace, spec={"rules": numbered, **spec})


def rule(kind, *namespaces, where=None, **fields):
    resources = {"kinds": [kind], **(where or {})}
    resources |= {"namespaces": list(namespaces)} if namespaces else {}
    return {"match": {"any": [{"resources": resources}]}, **fields}


def patch(**fields):
    return {"patchStrategicMerge": fields}


def adds(secret, *namespaces, **fields):
    return rule(
        "Pod", *namespaces, mutate=patch(spec={"imagePullSecrets": named(secret)}), **fields
    )


def mirrors(host, *namespaces):
    image = host + '/{{ images.containers."{{element.name}}".path }}:1'
    change = patch(spec={"containers": [{"name": "{{ element.name }}", "image": image}]})
    each = {"list": "request.object.spec.containers", **change}
    return rule("Pod", *namespaces, mutate={"foreach": [each]})


def generates(*namespaces, context=(), **fields):
    target = {"namespace": "{{request.object.metadata.name}}", **fields}
    if "cloneList" not in fields:
        target = {"apiVersion": "v1", "kind": "Secret", "name": "pull", **target}
    return rule("Namespace", *namespaces, generate=target, context=list(context))


def constraints(namespace, resources="pods"):
    own = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"]}
    return {
        "resourceRules": [own | {"resources": [resources]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
    }


def cel_policy(
    namespace,
    path,
    value,
    version="policies.kyverno.io/v1",
    kind="MutatingPolicy",
    *,
    by_condition=False,
):
    expression = f'[JSONPatch{{op: "add", path: "{path}", value: {value}}}]'
    change = {"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}
    spec = {"matchConstraints": constraints(namespace), "mutations": [change]}
    if by_condition:
        del spec["matchConstraints"]["namespaceSelector"]
        expression = f'request.namespace == "{namespace}"'
        spec["matchConditions"] = [{"name": "namespace", "expression": expression}]
    return resource(version, kind, namespace, spec=spec)
