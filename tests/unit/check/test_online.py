"""What `check --online` asks a registry, and what it makes of an answer that is no verdict."""

import pytest

from kindpull._analysis.online import privacy_in_a_check
from kindpull._analysis.registry_verdict import Pulling, registry_verdict
from kindpull._asking.registries import Answer, Registries, Reply
from kindpull._config.options import Options
from kindpull._objects.credentials import Credentials
from support.checking import predict
from support.objects import (
    deployment,
    hook,
    job,
    login,
    project,
    resource,
    secret,
    stream,
    template,
    write_files,
)
from support.registries import MockRegistry

GOOD, WRONG = ("ann", "right-password"), ("ann", "wrong-password")
CHART = "apiVersion: v2\nname: shop\nversion: 1.0.0\n"


@pytest.fixture
def registry():
    with MockRegistry(public=["open:1"], private=["app:1"], logins=dict([GOOD])) as running:
        yield running


def online(*objects, flags=(), **options):
    return predict("-", "--online", *flags, stdin=stream(*objects), **options)


def test_nothing_is_asked_without_the_flag(registry):
    checked = predict("-", stdin=stream(deployment("api", registry.image("open:1"))))

    assert checked.codes() == {("Deployment/api", "no-pull-secret")}
    assert checked.report["images"][0]["registry"] == "not-asked"
    assert registry.requests == []


def test_a_bare_chart_needs_no_flag_and_its_trials_send_no_login(registry, tmp_path):
    public, private = registry.image("open:1"), registry.image("app:1")
    pods = [template("api", private, keyed=True), template("exporter", public)]
    files = {"Chart.yaml": CHART, "values.yaml": "imagePullSecrets: []\n"}
    write_files(tmp_path, files | {"templates/all.yaml": "".join(pods)})

    bare = predict(tmp_path, "--online", "--rotate")
    as_is = predict(tmp_path, "--online", "--as-is")

    assert (bare.code, bare.statuses()) == (0, {"ok"})
    assert f"cannot be read and tried:\n{private}" in bare.notes
    assert as_is.codes() == {("Deployment/api", "no-pull-secret")}
    assert "imagePullSecrets" in as_is.findings[0]["fix"]
    assert registry.logins_sent == []


def test_a_rotation_sends_only_the_written_logins(registry, tmp_path):
    image = registry.image("app:1")
    objects = [
        secret("good", {registry.host: login(*GOOD)}),
        secret("wrong", {registry.host: login(*WRONG)}),
        deployment("api", image, secrets=["good"]),
        job("cleanup", image, secrets=["wrong"], annotations=hook("pre-delete")),
    ]
    write_files(tmp_path, {"Chart.yaml": CHART, "templates/all.yaml": stream(*objects)})

    checked = predict(tmp_path, "--online", "--rotate")

    assert checked.codes() == {("Job/cleanup", "secret-unusable")}
    assert set(registry.logins_sent) == {GOOD, WRONG}


def test_a_login_that_a_chart_copies_from_one_made_by_hand_is_not_sent(tmp_path):
    copy = """{{ with lookup "v1" "Secret" "default" "mine" }}
{apiVersion: v1, kind: Secret, metadata: {name: copy}, type: {{ .type }}, data: {{ toJson .data }} }
{{ end }}"""
    files = {
        "templates/copy.yaml": copy,
        "templates/api.yaml": template("api", "localhost/app:1", secrets=["copy"]),
    }
    write_files(tmp_path, files | {"Chart.yaml": CHART})
    asked = []

    def ask(self, image, login=None):
        asked.append(login)
        return Reply(Answer.REFUSED)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Registries, "ask", ask)
        patch.setattr(Registries, "ask_all", lambda self, all: [ask(self, *each) for each in all])
        checked = predict(tmp_path, "--online", "--secret=mine")

    assert (checked.statuses(), set(asked)) == ({"ok"}, {None})


def test_a_login_that_cannot_be_read_is_not_sent_and_may_be_the_one_that_works(registry):
    image, host = registry.image("app:1"), registry.host
    encrypted = secret("encrypted") | {"sops": {"version": "3.9.0"}}
    checked = online(
        encrypted,
        secret("unset", {host: login("ann", "unknown-variable-password")}),
        secret("wrong", {host: login(*WRONG)}),
        *(deployment(name, image, secrets=[name]) for name in ("encrypted", "unset", "mine")),
        deployment("both", image, secrets=["wrong", "mine"]),
        deployment("typo", registry.image("open:2"), secrets=["mine"]),
        flags=["--secret=mine"],
    )

    assert checked.codes() == {("Deployment/typo", "image-not-found")}
    assert checked.report["made_by_hand"] == ["default/mine"]
    assert set(registry.logins_sent) == {WRONG}


def test_the_old_version_is_not_judged(registry, tmp_path):
    def version(tag, credentials):
        pull = secret("pull", {registry.host: login(*credentials)})
        return stream(pull, deployment("api", registry.image(f"app:{tag}"), secrets=["pull"]))

    write_files(tmp_path, {"old.yaml": version(0, WRONG), "new.yaml": version(1, GOOD)})

    assert predict("new.yaml", "--online", "--upgrade-from=old.yaml", cwd=tmp_path).code == 0
    assert set(registry.logins_sent) == {GOOD}
    assert not any(each.path.endswith("/0") for each in registry.requests)


def test_no_answer_is_no_verdict(registry):
    def intercept(request):
        return (500,) if request.login or "/broken/" in request.path else None

    registry.intercept = intercept
    checked = online(
        secret("good", {registry.host: login(*GOOD)}),
        deployment("image", registry.image("broken:1")),
        deployment("login", registry.image("app:1"), secrets=["good"]),
    )

    assert (checked.code, checked.statuses()) == (4, {"not-tested"})
    assert ["500" in each["message"] for each in checked.findings] == [True, True]
    assert [each["registry"] for each in checked.report["images"]] == ["unknown", "private"]


def test_a_registry_out_of_reach_leaves_the_offline_rules():
    checked = online(secret("pull"), deployment("api", secrets=["pull"]), deployment("bare"))

    assert checked.codes() == {("Deployment/bare", "no-pull-secret")}
    assert checked.report["images"][0]["registry"] == "out-of-reach"
    assert "Out of reach from here" in checked.output.partition('{"schema"')[0]


def test_the_flags_still_decide_privacy(registry):
    public, private = registry.image("open:1"), registry.image("app:1")
    checked = online(
        deployment("mirrored", public),
        deployment("vouched", private),
        deployment("concealed", registry.image("open:2"), secrets=["mine"]),
        flags=[f"--private={registry.image('open')}", f"--public={registry.image('app')}"],
    )

    assert checked.codes() == {("Deployment/mirrored", "no-pull-secret")}


def test_what_needs_no_tag_in_the_registry_is_not_reported_missing(registry):
    untagged = {
        "template": {"spec": {"containers": [{"name": "a", "image": registry.image("open")}]}}
    }
    checked = online(
        deployment("loaded", registry.image("open:2"), policy="Never"),
        resource("example.com/v1", "Stack", "stack", spec=untagged),
    )

    assert checked.codes() == {("Deployment/loaded", "image-not-checked")}


def test_an_image_of_the_users_own_need_not_be_pushed(registry, tmp_path):
    image = registry.image("open:dev")
    files = {
        "app.yaml": stream(deployment("own", image, "controller:dev")),
        "kindpull.toml": project(
            {"name": "own", "paths": ["app.yaml"], "image": [image, "controller:dev"]}
        ),
    }

    checked = predict("--online", cwd=write_files(tmp_path, files))

    assert (checked.code, checked.findings) == (0, [])
    assert [each["registry"] for each in checked.report["images"]] == ["not-found", "not-asked"]


def test_a_missing_image_can_be_accepted(registry, tmp_path):
    typo, baseline = deployment("typo", registry.image("open:2")), tmp_path / "baseline.yaml"

    assert online(typo, flags=["--ignore=image-not-found:Deployment/typo"]).code == 0
    online(typo, flags=[f"--write-baseline={baseline}"])
    assert online(typo, flags=[f"--baseline={baseline}"]).findings[0]["ignored"]


def test_releases_share_their_questions(registry, tmp_path):
    manifest = stream(deployment("api", registry.image("open:1")))
    releases = ({"name": name, "paths": [f"{name}.yaml"]} for name in "ab")
    files = {"a.yaml": manifest, "b.yaml": manifest, "kindpull.toml": project(*releases)}
    registry.scheme = "Basic"

    assert predict("--online", cwd=write_files(tmp_path, files)).code == 0
    assert len(registry.requests) == 1


def test_no_login_is_tried_after_one_that_works(registry):
    privacy = privacy_in_a_check(Options(online=True))
    logins = Credentials(*GOOD), Credentials(*WRONG)

    verdict = registry_verdict(privacy, Pulling(registry.image("app:1"), logins))

    assert (verdict.answer, set(registry.logins_sent)) == (Answer.SERVED, {GOOD})
