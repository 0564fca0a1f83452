"""`--online` and the real kubelet ask the same real registries, and must agree."""

import itertools
import re
import shutil

import urllib3

from kindpull import Credentials
from kindpull._kube import templates
from kindpull._pulls.observe import REFUSAL, UNRESOLVED
from kindpull._registry.routes import PRIVATE_HOST, PUBLIC_HOST, TOKEN_HOST
from support.checking import predict
from support.objects import login, pod, secret, stream
from support.registries import MockRegistry, _only_loopback_resolves  # noqa: F401

FINDINGS = {
    "no-pull-secret": "denied",
    "secret-unusable": "denied",
    "image-not-found": "not found",
}


def relaying(front, port):
    """The token service has no port on loopback, where alone a login may go over plain HTTP.

    So this passes on each request and each answer, and changes only the realm's address.
    """
    realm = []

    def relay(request):
        is_for_a_token = request.path.startswith("/token")
        base = realm[0] if is_for_a_token else f"http://127.0.0.1:{port}"
        sent = {k: v for k, v in request.headers.items() if k.lower() != "host"}
        got = urllib3.request(request.method, base + request.path, headers=sent, retries=False)
        headers = {k: v for k, v in got.headers.items() if k.lower() == "content-type"}
        if challenge := got.headers.get("WWW-Authenticate"):
            realm.append(re.search('realm="(.*?)/token"', challenge)[1])
            headers["WWW-Authenticate"] = challenge.replace(realm[0], front.url)
        return got.status, headers, got.data

    return relay


def verdict_of(seen):
    """Go by the kubelet's own words, which for a missing image may be a refusal."""
    if seen.outcome.usable:
        return "ok"
    if REFUSAL.search(seen.detail):
        return "denied"
    return "not found" if UNRESOLVED.search(seen.detail) else seen.detail


def test_online_agrees_with_the_kubelet(sandbox, cluster):
    registry, space, good = cluster.registry, sandbox._space, sandbox.credentials
    logins = {
        "good": good,
        "wrong": Credentials(good.username),
        "revoked": sandbox.add_user(),
        "unauthorised": sandbox.add_user(),
        "absent": None,
    }
    sandbox.revoke(logins["revoked"])
    images = {
        "open": sandbox.public_image().name,
        "password": sandbox.private_image().name,
        "token": sandbox.restricted_image().name,
        "open-token": sandbox.restricted_image().name,
    }
    granted = registry.tokens._file(images["open-token"], good.username)
    shutil.copyfile(granted, granted.with_name("others"))
    images |= {f"{name}-missing": f"{image}-missing" for name, image in images.items()}
    images["empty-token"] = sandbox.restricted_image(refusal="denied").name
    containers = [templates.container(*each, "Always", pull_only=True) for each in images.items()]
    probes = {}
    for name, credentials in logins.items():
        if credentials:
            space.secret(name, credentials, (PRIVATE_HOST, PUBLIC_HOST, TOKEN_HOST))
        for first in range(0, len(containers), 3):  # the kubelet drops a busier pod's events
            own = containers[first : first + 3]
            made = space.probe(f"{name}-{first}", own, [name] * bool(credentials))
            probes |= {(name, each["name"]): made["metadata"]["uid"] for each in own}

    with MockRegistry() as front:
        front.intercept = relaying(front, registry._token_registry().port)
        hosts = {
            PRIVATE_HOST: f"127.0.0.1:{registry.private.port}",
            PUBLIC_HOST: f"127.0.0.1:{registry.public.port}",
            TOKEN_HOST: front.host,
        }
        objects = [
            secret(name, dict.fromkeys(hosts.values(), login(each.username, each.password)))
            for name, each in logins.items()
            if each
        ]
        for (who, credentials), (what, image) in itertools.product(logins.items(), images.items()):
            host, _, rest = image.partition("/")
            listed = [who] * bool(credentials)
            objects.append(pod(f"{who}.{what}", f"{hosts[host]}/{rest}", secrets=listed))
        checked = predict("-", "--online", stdin=stream(*objects))

    online = {each["name"]: each["status"] for each in checked.report["workloads"]}
    online |= {
        each["name"]: FINDINGS.get(each["code"], each["message"]) for each in checked.findings
    }
    kubelet = {
        f"{who}.{what}": verdict_of(space.observer.wait(uid, what))
        for (who, what), uid in probes.items()
    }
    assert online == kubelet
    assert set(kubelet.values()) == {"ok", "denied", "not found"}
    assert (kubelet["absent.open-token"], kubelet["wrong.open-token"]) == ("ok", "denied")
    assert (kubelet["unauthorised.password"], kubelet["unauthorised.token"]) == ("ok", "denied")
