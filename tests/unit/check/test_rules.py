"""The three rules of docs/rules.md, row by row, and what the report says of them."""

import json
import re

import pytest

from kindpull._cli.main import main
from support.auditing import dump, run_audit, running
from support.checking import predict
from support.gitops import AS_TEXT, MINE, helm_release, kustomization, repository
from support.objects import (
    DOCKER_CONFIG_JSON,
    IMAGE,
    account,
    deployment,
    login,
    pod,
    project,
    resource,
    secret,
    stream,
    template,
    write_chart,
    write_files,
)

AUTHORS = "Can a user give every pod a pull secret? kindpull set the chart's keys."
AS_WRITTEN = "Will every pod pull, as this is written? kindpull set no value."
KEYED = template("api", keyed=True)
MIXED = "ghcr.io/acme/app:1"
HUB = "hub.example/app:1"


@pytest.fixture
def of_chart(tmp_path):
    def checked(*flags, text=KEYED, values="imagePullSecrets: []", files=None, **options):
        write_chart(tmp_path / "app", {"templates/all.yaml": text}, values)
        return predict("app", *flags, cwd=write_files(tmp_path, files or {}), **options)

    return checked


def of_objects(objects, *flags, **options):
    return predict("-", *flags, stdin=stream(*objects), **options)


def printed(checked):
    return checked.output.removesuffix(json.dumps(checked.report))


def verdict_line(checked):
    (line,) = re.findall(r"(?m)^(?:PASS|FAIL|INCOMPLETE) .*", printed(checked))
    return line


def status_of(checked, name):
    return checked.workloads[f"Pod/{name}"]["status"]


# Values


@pytest.mark.parametrize(
    ("flags", "are_set"),
    [
        ([], True),
        (["--secret=corp"], True),
        (["--set=replicas=2"], False),
        (["--values=empty.yaml"], False),
        (["--as-is"], False),
        (["--set=replicas=2", "--find-keys"], True),
        (["--set=replicas=2", "--secret-key=imagePullSecrets"], True),
    ],
)
def test_keys_are_set_only_in_a_bare_chart_or_on_request(of_chart, flags, are_set):
    checked = of_chart(*flags, files={"empty.yaml": "{}"})

    assert (checked.code, "Set in the values" in checked.notes) == (0 if are_set else 1, are_set)
    assert checked.report["question"] == (AUTHORS if are_set else AS_WRITTEN)
    assert printed(checked).splitlines()[0] == checked.report["question"]


@pytest.mark.parametrize(
    "own",
    [secret("own"), pod("other", secrets=["own"]), account("other", "own")],
    ids=["makes", "a pod lists", "an account lists"],
)
def test_a_chart_that_makes_or_lists_a_pull_secret_is_not_bare(of_chart, own):
    checked = of_chart(text=KEYED + stream(own))

    assert checked.codes() == {("Deployment/api", "no-pull-secret")}
    assert checked.report["question"] == AS_WRITTEN


def test_a_chart_that_the_input_deploys_is_not_bare(tmp_path):
    write_files(repository(tmp_path), {"cluster/a.yaml": stream(helm_release())})

    checked = predict("cluster", "charts/shop", cwd=tmp_path)

    assert (checked.code, checked.statuses()) == (1, {"denied"})
    assert checked.report["question"] == AS_WRITTEN


@pytest.mark.parametrize(("values", "status"), [([], "ok"), (["my.yaml"], "denied")])
def test_variants_and_switches_are_treated_as_their_chart_is(tmp_path, values, status):
    files = {f"templates/{n}.yaml": template(n, keyed=True, when=f".Values.{n}") for n in "ab"}
    files |= {"templates/api.yaml": KEYED, "ci/a-values.yaml": "a: true"}
    write_chart(tmp_path / "app", files, "{imagePullSecrets: [], a: false, b: false}")
    release = {"name": "app", "paths": ["app"], "explore": True, "values": values}
    write_files(tmp_path, {"kindpull.toml": project(release), "my.yaml": "{}"})

    statuses = {w["name"]: w["status"] for w in predict(cwd=tmp_path).report["workloads"]}

    assert statuses == dict.fromkeys(["api", "a", "b"], status)


def test_find_keys_leaves_a_key_that_the_user_has_filled(of_chart):
    worker = template("worker", keyed=True).replace(".Values.", ".Values.worker.")

    checked = of_chart(
        "--find-keys",
        "--set=imagePullSecrets[0].name=corp",
        text=KEYED + worker,
        values="worker: {}",
    )

    (note,) = (each for each in checked.report["notes"] if each.startswith("Set in"))
    assert note.splitlines()[1:] == ['worker.imagePullSecrets: [{"name": "corp"}]']
    assert (checked.code, checked.report["made_by_hand"]) == (0, ["default/corp"])


@pytest.mark.parametrize("other", ["--as-is", "--secret-key=imagePullSecrets"])
def test_find_keys_refuses_a_flag_that_contradicts_it(of_chart, other):
    checked = of_chart("--find-keys", other, may_stop=True)

    assert (checked.code, "Leave one out" in checked.output) == (2, True)


def test_a_project_with_both_kinds_of_release_asks_both_questions(tmp_path):
    write_chart(tmp_path / "app", {"templates/api.yaml": KEYED}, "imagePullSecrets: []")
    bare = {"name": "bare", "paths": ["app"]}
    releases = project(bare, bare | {"name": "prod", "values": ["prod.yaml"]})

    checked = predict(cwd=write_files(tmp_path, {"kindpull.toml": releases, "prod.yaml": AS_TEXT}))

    assert all(each in checked.report["question"] for each in ("as it is written", "bare chart"))


@pytest.mark.parametrize(
    ("images", "flags", "code", "severities"),
    [
        (["busybox"], [], 0, ["warning"]),
        (["busybox"], ["--set=imagePullSecrets[0].name=corp"], 0, []),
        (["busybox", IMAGE], [], 1, ["error"]),
    ],
)
def test_an_author_is_warned_of_a_public_pod_that_no_key_reaches(
    of_chart, images, flags, code, severities
):
    checked = of_chart(*flags, text=KEYED + stream(pod("smoke", *images)))

    found = [(f["name"], f["code"], f["severity"]) for f in checked.findings]
    assert (checked.code, found) == (code, [("smoke", "no-pull-secret", s) for s in severities])
    assert ("private mirror" in checked.output) is (severities == ["warning"])


# Is an image private?


@pytest.mark.parametrize(
    ("image", "flags", "status"),
    [
        (IMAGE, ["--public=r.example"], "ok"),
        ("redis:7", ["--private=redis"], "denied"),
        ("registry.k8s.io/pause:3", ["--private=registry.k8s.io"], "denied"),
        (MIXED, ["--private=ghcr.io"], "denied"),
        (IMAGE, ["--private=hub.example"], "ok"),
        (MIXED, ["--private=hub.example"], "ok"),
        ("registry.k8s.io/pause:3", [], "ok"),
        ("redis:7", [], "ok"),
        ("docker.io/library/redis:7", [], "ok"),
        ("acme/app:1", [], "not-tested"),
        *((f"{host}/acme/app:1", [], "not-tested") for host in ("ghcr.io", "quay.io", "nvcr.io")),
        (IMAGE, [], "denied"),
        ("ghcr.io.example/acme/app:1", [], "denied"),
    ],
)
def test_the_first_line_that_applies_says_whether_an_image_is_private(image, flags, status):
    checked = of_objects([pod("a", image), pod("b", HUB, secrets=["pull"])], *flags)

    assert status_of(checked, "a") == status
    assert checked.code == {"ok": 0, "denied": 1, "not-tested": 4}[status]


@pytest.mark.parametrize(
    ("sibling", "status"),
    [
        ([pod("b", "ghcr.io/acme/other:1", secrets=["pull"])], "denied"),
        ([pod("b", "ghcr.io/acme/other:1", account="b"), account("b", "pull")], "denied"),
        ([pod("b", "ghcr.io/stranger/app:1", secrets=["pull"])], "not-tested"),
        ([pod("b", "quay.io/acme/app:1", secrets=["pull"])], "not-tested"),
        # Its secret has a login only for its other image.
        ([pod("b", MIXED, IMAGE, secrets=["pull"]), secret("pull")], "not-tested"),
    ],
)
def test_a_secret_for_one_image_makes_those_of_its_owner_private(sibling, status):
    checked = of_objects([pod("a", MIXED), *sibling])

    assert status_of(checked, "a") == status
    assert ("lists a secret for ghcr.io/acme" in checked.output) is (status == "denied")


def test_an_image_of_either_kind_is_private_where_the_keys_were_set(of_chart):
    checked = of_chart(text=KEYED + stream(pod("a", MIXED)))

    message = checked.finding("Pod/a", "no-pull-secret")["message"]
    assert (checked.code, "may need a login for ghcr.io" in message) == (1, True)


def test_a_denial_says_why_its_image_is_private_unless_the_user_said_so():
    said = "r.example is not a known public registry"

    assert said in of_objects([pod("a")]).findings[0]["message"]
    assert "taken as private" not in of_objects([pod("a")], "--private=r.example").output


def test_an_unknown_image_needs_no_flag_if_its_pod_has_a_secret():
    checked = of_objects([pod("a", MIXED, secrets=["pull"]), secret("pull", {"ghcr.io": login()})])

    assert (checked.code, checked.findings) == (0, [])


@pytest.mark.parametrize(
    "pattern",
    ["quay.io", "quay.io/*", "Quay.io/", "quay.io/acme", "quay.io/acme/app:2", "*.io", "*/app"],
)
def test_public_and_private_take_the_same_patterns(pattern):
    pods = [pod("a", "quay.io/acme/app:1")]

    codes = [of_objects(pods, f"--{flag}={pattern}").code for flag in ("public", "private")]

    assert codes == [0, 1]


@pytest.mark.parametrize(
    ("public", "private", "denied"),
    [
        ("quay.io", "quay.io/acme", ["acme"]),
        ("*", "quay.io/acme/*", ["acme"]),
        ("quay.io/acme", "quay.io", ["other"]),
        ("quay.io/*", "quay.io", []),
    ],
)
def test_public_wins_unless_private_names_a_part_of_it(public, private, denied):
    pods = [pod(owner, f"quay.io/{owner}/app:1") for owner in ("acme", "other")]

    checked = of_objects(pods, f"--public={public}", f"--private={private}")

    assert [f["name"] for f in checked.findings] == denied
    assert checked.code == len(denied)


@pytest.mark.parametrize("flag", ["--public", "--private"])
def test_a_pattern_that_picks_images_by_their_tag_is_refused(flag):
    checked = of_objects([pod("a")], f"{flag}=*:latest", may_stop=True)

    assert (checked.code, "by their tag" in checked.report["error"]) == (2, True)


# Does a secret exist?

LISTING = pod("a", secrets=["pull"])
FAR = pod("far", namespace="far", secrets=["far-login"])


@pytest.mark.parametrize(
    ("objects", "flags", "missing", "by_hand"),
    [
        ([LISTING, secret("pull")], [], [], []),
        ([LISTING, secret("other")], ["--secret=pull"], [], ["default/pull"]),
        ([LISTING, secret("other")], [], ["a"], []),
        ([LISTING, secret("other", namespace="far")], [], ["a"], []),
        ([pod("a", secrets=["regcred"]), secret("other")], [], ["a"], []),
        ([LISTING], [], [], ["default/pull"]),
        ([LISTING, resource("v1", "Secret", "database")], [], [], ["default/pull"]),
        ([pod("a", account="a"), account("a", "pull")], [], [], ["default/pull"]),
        ([FAR], [], [], ["far/far-login"]),
        ([LISTING, FAR], ["-n=shop"], ["far"], ["shop/pull"]),
        ([LISTING, FAR], ["-n=shop", "--secret=far/far-login"], [], ["far/far-login", "shop/pull"]),
        ([LISTING], ["--secret=pul"], ["a"], []),
        ([LISTING], ["--as-is"], ["a"], []),
        ([pod("a", "redis:7", secrets=["pull"])], [], [], []),
    ],
)
def test_a_listed_secret_exists_or_is_made_by_hand_or_is_not_found(
    objects, flags, missing, by_hand
):
    checked = of_objects(objects, *flags)

    assert checked.codes() == {(f"Pod/{name}", "secret-not-found") for name in missing}
    assert (checked.code, checked.report["made_by_hand"]) == (len(missing), by_hand)
    named = re.findall(r"made by hand: (.*?)(?:  |$)", verdict_line(checked))
    assert named == [", ".join(by_hand)] * bool(by_hand)


def test_a_chart_gets_no_secret_by_hand_outside_its_namespace(of_chart):
    checked = of_chart("--set=imagePullSecrets[0].name=pull", text=KEYED + stream(FAR))

    assert checked.codes() == {("Pod/far", "secret-not-found")}
    assert checked.report["made_by_hand"] == ["default/pull"]


@pytest.mark.parametrize(("kept", "code"), [([], 0), ([secret("other")], 1)])
def test_where_a_controller_deploys_it_the_whole_repository_is_the_input(tmp_path, kept, code):
    files = {"cluster/a.yaml": stream(helm_release(values=MINE)), "attic/a.yaml": stream(*kept)}

    checked = predict("cluster", cwd=write_files(repository(tmp_path), files))

    assert (checked.code, checked.report["made_by_hand"]) == (code, [] if kept else ["shop/mine"])


NEAR_NAMES = [pod("a", secrets=["team-pull"]), pod("b", secrets=["team-pul"])]
EXTERNAL = resource(
    "external-secrets.io/v1",
    "ExternalSecret",
    "pull",
    spec={"target": {"template": {"type": DOCKER_CONFIG_JSON}}, "dataFrom": [{"extract": {}}]},
)


@pytest.mark.parametrize(
    ("declared", "code", "statuses"),
    [
        ([], 4, ["not-tested", "not-tested"]),
        (["team-pull"], 1, ["ok", "denied"]),
        (["team-pull", "team-pul"], 0, ["ok", "ok"]),
    ],
)
def test_names_that_nearly_match_are_in_doubt_until_they_are_declared(declared, code, statuses):
    checked = of_objects(NEAR_NAMES, *(f"--secret={each}" for each in declared))

    assert (checked.code, [status_of(checked, name) for name in "ab"]) == (code, statuses)


@pytest.mark.parametrize("maker", [[], [EXTERNAL]], ids=["by hand", "by a controller"])
def test_an_unread_secret_for_two_registries_is_in_doubt_until_it_is_declared(maker):
    objects = [LISTING, pod("b", HUB, secrets=["pull"]), *maker]

    checked = of_objects(objects)

    assert (checked.code, checked.statuses()) == (4, {"not-tested"})
    assert "--secret" in checked.finding("Pod/b", "image-not-checked")["fix"]
    assert of_objects(objects, "--secret=pull").code == 0
    assert of_objects(objects, "--public=hub.example").code == 0


def test_a_secret_that_can_be_read_serves_two_registries():
    both = secret("pull", {"r.example": login(), "hub.example": login()})

    assert of_objects([pod("a", IMAGE, HUB, secrets=["pull"]), both]).code == 0


@pytest.mark.parametrize(
    ("objects", "flags", "code", "found"),
    [
        ([pod("a", account="runner")], [], 4, ["image-not-checked"]),
        ([pod("a", account="runner", secrets=["pull"])], [], 0, []),
        ([pod("a", "redis:7", account="runner")], [], 0, []),
        ([pod("a", account="runner"), account("runner")], [], 1, ["no-pull-secret"]),
        ([pod("a", account="runner"), account("runer", "pull")], [], 1, ["rejected"]),
        ([pod("a", account="runner"), account("runner", namespace="far")], [], 1, ["rejected"]),
        ([pod("a", account="runner")], ["--as-is"], 1, ["rejected"]),
    ],
)
def test_an_account_that_the_input_never_makes_has_unknown_secrets(objects, flags, code, found):
    checked = of_objects(objects, *flags)

    assert (checked.code, [each["code"] for each in checked.findings]) == (code, found)


def test_the_manifest_of_an_account_made_by_hand_settles_it(tmp_path):
    write_files(tmp_path, {"account.yaml": stream(account("runner", "pull"))})
    pods = [pod("a", account="runner")]

    assert "--with" in of_objects(pods).findings[0]["fix"]
    assert of_objects(pods, "--with=account.yaml", cwd=tmp_path).code == 0


# The report


def test_each_cause_of_doubt_is_one_block_with_its_flag():
    objects = [pod(f"open{n}", f"quay.io/team{n}/app:1") for n in range(3)]
    objects += [pod(f"lent{n}", f"r.example/{n}:1", account="runner") for n in range(2)]

    text = printed(of_objects([*objects, *NEAR_NAMES]))

    blocks = [each for each in text.split("\n\n") if each.startswith("WARNING")]
    flags = [re.search(r"--[a-z]+", each.partition("Fix:")[2])[0] for each in blocks]
    assert sorted(zip(flags, (each.count("Pod/") for each in blocks), strict=True)) == [
        ("--private", 3),
        ("--secret", 2),
        ("--with", 2),
    ]


def test_notes_on_method_are_only_in_verbose_output_and_the_reports(of_chart):
    quiet, loud = (of_chart("--public=unused.example", *flags) for flags in ([], ["-v"]))

    method = "Set in the values of app"
    assert [method in each for each in (printed(quiet), printed(loud), quiet.notes)] == [
        False,
        True,
        True,
    ]
    assert "--public unused.example" in printed(quiet)


def test_where_values_name_no_secret_the_fix_names_the_key_and_find_keys(of_chart):
    (found,) = of_chart("--set=replicas=2").findings

    assert "You did not set imagePullSecrets" in found["message"]
    assert "--find-keys" in found["message"]
    assert "--set 'imagePullSecrets[0].name=YOUR-SECRET'" in found["fix"]


@pytest.mark.parametrize(
    ("own", "flags"),
    [([secret("corp")], []), ([], ["--secret=corp"]), ([account("other", "corp")], [])],
)
def test_a_fix_uses_the_users_own_name(of_chart, own, flags):
    in_a_chart = of_chart("--set=replicas=2", *flags, text=KEYED + stream(*own))
    plain = of_objects([deployment("api"), *own], *flags)

    assert "imagePullSecrets[0].name=corp" in in_a_chart.findings[0]["fix"]
    assert plain.findings[0]["fix"] == "Add imagePullSecrets: [{name: corp}] to this pod spec."
    assert not re.search("regcred|--find-keys", in_a_chart.output + plain.output)


@pytest.mark.parametrize("key", ["imagePulSecrets", "image.pullSecrets", "global.imagePullSecrets"])
def test_a_key_that_nothing_reads_is_named(of_chart, key):
    (found,) = of_chart(f"--set={key}[0].name=corp").findings

    assert f"You set {key}, which the chart does not read." in found["message"]
    assert "--set 'imagePullSecrets[0].name=corp'" in found["fix"]


def waiting_for_the_pod():
    keys = kustomization("keys", "./keys", dependsOn=[{"name": "apps"}])
    return {
        "app/all.yaml": stream(kustomization("apps", "./apps", wait=True), keys),
        "apps/all.yaml": stream(pod("a", namespace="shop", secrets=["pull"])),
        "keys/all.yaml": stream(secret("pull", namespace="shop")),
    }


@pytest.mark.parametrize(
    ("files", "cause", "fix"),
    [
        ({"app/all.yaml": stream(LISTING, secret("pul"))}, 'has "pul"', 'List "pul"'),
        (
            {"app/all.yaml": stream(LISTING, secret("pull", namespace="far"))},
            'It is in "far"',
            "Create or copy",
        ),
        ({"app/all.yaml": stream(LISTING, secret("corp"))}, 'is "corp"', 'List "corp"'),
        (
            {
                "app/kustomization.yaml": "resources: [pod.yaml]",
                "app/pod.yaml": stream(LISTING),
                "app/secret.yaml": stream(secret("pull")),
            },
            "app/secret.yaml defines it, but nothing",
            "kustomization",
        ),
        (waiting_for_the_pod(), "keys/all.yaml defines it, but", "Deploy the Secret first"),
    ],
    ids=["near name", "other namespace", "other name", "undeployed file", "waits for the pod"],
)
def test_a_missing_secret_is_looked_for_and_no_flag_leads_the_fix(tmp_path, files, cause, fix):
    checked = predict("app", cwd=write_files(repository(tmp_path), files))

    found = checked.finding("Pod/a", "secret-not-found")
    assert cause in found["message"]
    assert fix in found["fix"].partition("--")[0]


# No setting is dropped in silence


@pytest.mark.parametrize(
    ("words", "flag"),
    [
        (["check", "--predict", "-n", "a", "--namespace=b", "-"], "--namespace"),
        (["check", "--predict", "--baseline=a", "--baseline=b", "-"], "--baseline"),
        (["audit", "--from=-", "--policy=NeverVerify", "--policy=AlwaysVerify"], "--policy"),
    ],
)
def test_a_flag_that_takes_one_value_refuses_two(capsys, words, flag):
    with pytest.raises(SystemExit) as stopped:
        main(words)

    assert stopped.value.code == 2
    assert f"{flag} takes one value, and is given two" in capsys.readouterr().err


def test_the_same_value_may_be_given_twice():
    checked = of_objects([LISTING], "-n=shop", "--namespace=shop")

    assert (checked.code, checked.report["made_by_hand"]) == (0, ["shop/pull"])


@pytest.mark.parametrize(
    ("flags", "env", "named"),
    [(["--keep"], {}, "--keep"), ([], {"KINDPULL_PRIVATE": "r.example"}, "KINDPULL_PRIVATE")],
)
def test_a_setting_that_a_prediction_does_not_use_is_named(flags, env, named):
    assert f"Not used by this command:\n  {named}" in printed(
        of_objects([LISTING], *flags, env=env)
    )
    assert "Not used" not in of_objects([LISTING]).output


def test_a_key_that_an_audit_does_not_use_is_named(tmp_path):
    write_files(tmp_path, {"kindpull.toml": project(ignore=["no-pull-secret"])})

    pods = dump(running("a"), running("puller", secrets=["good"]))

    audited = run_audit("--from=-", "--private=r.example", stdin=pods, cwd=tmp_path)

    assert audited.code == 1
    assert re.search(r"Not used by this command:\n.*ignore", printed(audited))


@pytest.mark.parametrize(
    ("flags", "status"),
    [([], "denied"), (["--policy=AlwaysVerify"], "denied"), (["--policy=NeverVerify"], "ok")],
)
def test_the_policy_decides_whether_a_pod_may_use_anothers_image(flags, status):
    checked = of_objects([LISTING, pod("b", policy="Never")], *flags)

    assert status_of(checked, "b") == status
