"""`--online` lays a real registry's word over the verdicts of either executor."""

from support.objects import deployment, jwt, login, resource, secret, stream
from support.registries import MockRegistry

GOOD, WRONG = ("ann", "right-password"), ("ann", "wrong-password")
OLD = ("bob", jwt(exp=1000))
"""It says that it has expired, and the registry takes it all the same."""


def test_the_registry_settles_privacy_logins_and_tags(check):
    images = {"public": ["open:1", "named:1"], "private": ["app:1", "hidden:1"]}
    with MockRegistry(**images, logins=dict([GOOD, OLD])) as registry:
        image, host = registry.image, registry.host
        logins = {"good": GOOD, "wrong": WRONG, "old": OLD}
        named = {name: {"image": image(name)} for name in ("named:1", "named:2", "hidden:1")}
        objects = [
            *(secret(name, {host: login(*each)}) for name, each in logins.items()),
            deployment("public", image("open:1")),
            deployment("private", image("app:1"), secrets=["good"]),
            deployment("second", image("app:1"), secrets=["wrong", "good"]),
            deployment("old", image("app:1"), secrets=["old"]),
            deployment("bare", image("app:1")),
            deployment("refused", image("app:1"), secrets=["wrong"]),
            deployment("spoilt", image("open:1"), secrets=["wrong"]),
            deployment("typo", image("open:2")),
            deployment("unpushed", image("app:2"), secrets=["good"]),
            resource("example.com/v1", "Stack", "stack", spec={"parts": list(named.values())}),
        ]
        checked = check("-", "--online", stdin=stream(*objects))

    assert checked.codes() == {
        ("Deployment/bare", "no-pull-secret"),
        ("Deployment/refused", "secret-unusable"),
        ("Deployment/spoilt", "secret-unusable"),
        ("Deployment/typo", "image-not-found"),
        ("Deployment/unpushed", "image-not-found"),
        ("Stack/stack", "image-not-checked"),
    }
    assert all("was asked" in each["message"] for each in checked.findings)
    left_over = checked.finding("Stack/stack", "image-not-checked")["message"]
    assert [each for each in named if each in left_over] == ["named:2", "hidden:1"]
    said = {e["image"].removeprefix(f"{host}/"): e["registry"] for e in checked.report["images"]}
    assert said == {
        **dict.fromkeys(["open:1", "named:1"], "public"),
        **dict.fromkeys(["app:1", "hidden:1"], "private"),
        **dict.fromkeys(["open:2", "app:2", "named:2"], "not-found"),
    }
    assert f"with --online:\n{host}" in checked.notes
    assert set(registry.logins_sent) == {GOOD, WRONG, OLD}
    assert not any(password in checked.output for _, password in logins.values())
