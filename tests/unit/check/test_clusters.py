"""Which cluster an object is meant for, and what a verdict must not depend on."""

import os
import random

import pytest

from kindpull._charts import render
from kindpull._objects.resources import Origin, Resource, stub
from kindpull._sources import reading
from kindpull._sources.release import Contents
from kindpull._sources.source import Source
from support.checking import predict
from support.gitops import MINE, URL, application, helm_release, kustomization, repository
from support.objects import (
    account,
    definition,
    deployment,
    hook,
    job,
    login,
    resource,
    secret,
    stream,
    write_chart,
    write_files,
)

SOURCE = resource(
    "source.toolkit.fluxcd.io/v1", "GitRepository", "platform", "flux", spec={"url": URL}
)
APP = deployment("app", secrets=["pull"], namespace="shop")
PULL = secret("pull", namespace="shop")
APPS = kustomization("apps", "./apps")


def statuses(root, files, *paths):
    checked = predict(*paths, cwd=write_files(root, {k: stream(*v) for k, v in files.items()}))
    return sorted(each["status"] for each in checked.report["workloads"])


@pytest.mark.parametrize("path", [".", "clusters", "clusters/prod"])
@pytest.mark.parametrize("secret_at", ["s.yaml", "keys/s.yaml"])
@pytest.mark.parametrize("holder_at", ["a.yaml", "apps/a.yaml"])
def test_a_clusters_folder_is_one_whole_however_it_is_laid_out(
    tmp_path, holder_at, secret_at, path
):
    files = {
        f"clusters/prod/{holder_at}": [APPS],
        f"clusters/prod/{secret_at}": [PULL],
        "apps/a.yaml": [APP],
    }

    assert statuses(tmp_path, files, path) == ["ok"]


@pytest.mark.parametrize("unused", ["unused/s.yaml", "s.yaml", "apps-old/s.yaml"])
def test_a_folder_that_nothing_deploys_gives_no_cluster_anything(tmp_path, unused):
    files = {"clusters/prod/a.yaml": [APPS], "apps/a.yaml": [APP], unused: [PULL]}

    assert statuses(tmp_path, files, ".") == ["denied"]
    assert statuses(tmp_path, files, "clusters", unused) == ["ok"]


def test_a_folder_that_nothing_deploys_is_checked_by_itself(tmp_path):
    files = {"cluster/a.yaml": [APPS, PULL], "apps/a.yaml": [APP], "old/a.yaml": [APP]}

    assert statuses(tmp_path, files, ".") == ["denied", "ok"]


@pytest.mark.parametrize("is_bootstrapped", [False, True])
def test_one_git_repository_twice_tells_clusters_apart(tmp_path, is_bootstrapped):
    files = {"apps/a.yaml": [APP], "keys/a.yaml": [PULL]}
    for name, path in {"prod": "./apps", "staging": "./keys"}.items():
        own = [kustomization(f"{name}-root", f"./clusters/{name}")] * is_bootstrapped
        files[f"clusters/{name}/a.yaml"] = [SOURCE, kustomization(name, path), *own]

    assert statuses(tmp_path, files, ".") == ["denied"]


def test_roots_that_share_no_object_are_one_cluster(tmp_path):
    files = {"apps/a.yaml": [APP], "keys/a.yaml": [PULL]}
    files |= {"one/a.yaml": [APPS], "two/a.yaml": [kustomization("keys", "./keys")]}

    assert statuses(tmp_path, files, ".") == ["ok"]


def test_plain_folders_with_the_same_workload_do_not_share_a_secret(tmp_path):
    files = {"deploy/prod/a.yaml": [APP], "deploy/staging/a.yaml": [APP]}

    assert statuses(tmp_path, files | {"deploy/staging/s.yaml": [PULL]}, "deploy") == [
        "denied",
        "ok",
    ]
    assert statuses(tmp_path, files | {"deploy/base/s.yaml": [PULL]}, "deploy") == ["ok", "ok"]


def test_a_namespace_that_is_repeated_word_for_word_splits_nothing(tmp_path):
    shop = resource("v1", "Namespace", "shop")
    files = {"deploy/a/a.yaml": [shop, APP], "deploy/b/a.yaml": [shop, PULL]}

    assert statuses(tmp_path, files, "deploy") == ["ok"]


@pytest.mark.parametrize(("host", "expected"), [("r.example", ["ok"]), ("a.b", ["denied", "ok"])])
def test_a_pod_must_pull_with_each_of_two_rival_secrets(tmp_path, host, expected):
    other = secret("pull", {host: login(password="another")}, namespace="shop")
    files = {"apps/a.yaml": [APP], "keys/a/s.yaml": [PULL], "keys/b/s.yaml": [other]}

    assert statuses(tmp_path, files, ".") == expected


def test_too_many_rivals_are_refused(tmp_path):
    files = {
        f"{number}/{side}.yaml": stream(secret(f"s{number}", {side: login()}), job(f"j{number}"))
        for number in range(8)
        for side in "ab"
    }

    checked = predict(".", cwd=write_files(tmp_path, files), may_stop=True)

    assert (checked.code, "over 200 clusters" in checked.output) == (2, True)


@pytest.mark.parametrize(("event", "status"), [("pre-install", "denied"), ("post-install", "ok")])
def test_a_childs_secret_comes_with_the_object_that_deploys_it(tmp_path, event, status):
    waiting = job("hook", secrets=["pull"], namespace="shop", annotations=hook(event))
    files = {"cluster/a.yaml": [APPS, waiting], "apps/a.yaml": [PULL]}

    assert statuses(tmp_path, files, "cluster") == [status]


def test_a_pod_waits_for_an_account_of_its_own_from_any_release(tmp_path):
    files = {
        "cluster/a.yaml": [APPS, kustomization("keys", "./keys")],
        "apps/a.yaml": [deployment("app", account="own", namespace="shop")],
        "keys/a.yaml": [PULL, account("own", "pull", namespace="shop")],
    }

    assert statuses(tmp_path, files, "cluster") == ["ok"]


def test_an_application_sees_only_the_secrets_of_its_destination(tmp_path):
    def sent(name, path, server):
        made = application(path=path)
        made["metadata"]["name"], made["spec"]["destination"]["server"] = name, server
        return made

    holders = [sent("a", "apps", "https://a"), sent("b", "apps", "https://b")]
    holders.append(sent("keys", "keys", "https://a"))
    files = {"argo/a.yaml": holders, "apps/a.yaml": [APP], "keys/a.yaml": [PULL]}

    assert statuses(tmp_path, files, ".") == ["denied", "ok"]


def random_cluster(chance):
    """Releases, each with its objects and the earlier ones that it depends on."""
    releases = []
    for number in range(chance.randint(2, 5)):
        namespace, name = chance.choice("xy"), chance.choice(["pull", "other"])
        objects = [deployment(f"app{number}", secrets=[name], namespace=namespace)]
        if chance.random() < 0.7:
            host = chance.choice(["r.example", "r.example", "other.example"])
            wanted = chance.choice(["pull", "other"]), chance.choice("xy")
            if all(wanted != taken for _, _, taken in releases):
                objects.append(secret(wanted[0], {host: login()}, namespace=wanted[1]))
        made = objects[1:] and (objects[1]["metadata"]["name"], objects[1]["metadata"]["namespace"])
        releases.append((objects, [n for n in range(number) if chance.random() < 0.3], made))
    return releases


def laid_out(cluster, label, chance):
    """The files of one cluster, under random names and in a random order."""

    def word():
        return "".join(chance.choices("abcxyz", k=6))

    files, home = {}, f"{word()}/{word()}"
    files[f"{home}/{word()}.yaml"] = [SOURCE]
    for number, (objects, awaited, _) in chance.sample(list(enumerate(cluster)), len(cluster)):
        folder, depends_on = word(), [{"name": f"r{each}"} for each in awaited]
        holder = kustomization(f"r{number}", f"./{folder}", dependsOn=depends_on)
        files["/".join([home, *[word()] * chance.randint(0, 2), f"{word()}.yaml"])] = [holder]
        for each in objects:
            if each["kind"] == "Deployment":
                each["spec"]["template"]["spec"]["containers"][0]["image"] = (
                    f"r.example/{label}:{number}"
                )
            files[f"{folder}/{word()}.yaml"] = [each]
    return files


def verdicts(root, files):
    write_files(root, {path: stream(*objects) for path, objects in files.items()})
    images = predict(".", "--as-is", cwd=root).report["images"]
    return {each["image"]: each["status"] for each in images if "/own:" in each["image"]}


def test_a_verdict_does_not_depend_on_names_on_order_or_on_another_cluster(tmp_path):
    seen = set()
    for seed in range(int(os.environ.get("KINDPULL_TEST_LAYOUTS", "4"))):
        chance = random.Random(seed)
        own, other = random_cluster(chance), random_cluster(chance)

        first = verdicts(tmp_path / f"{seed}-a", laid_out(own, "own", chance))
        again = verdicts(tmp_path / f"{seed}-b", laid_out(own, "own", chance))
        both = laid_out(own, "own", chance) | laid_out(other, "other", chance)

        assert len(first) == len(own), seed
        assert first == again == verdicts(tmp_path / f"{seed}-c", both), seed
        seen.update(first.values())
    assert seen == {"ok", "denied"}


@pytest.mark.parametrize("extra", ["", '# {{ .Capabilities.APIVersions.Has "example.com/v1" }}'])
def test_a_release_is_rendered_no_more_often_in_a_repository_than_alone(
    tmp_path, monkeypatch, extra
):
    root, rendered, run = repository(tmp_path), [], render.run
    write_chart(root / "charts/base", {"templates/a.yaml": stream(definition("Thing", {}))})
    holders = (
        helm_release(values=MINE, dependsOn=[{"name": "base"}]),
        helm_release("base", {"chart": "./charts/base"}),
    )
    files = {"cluster/a.yaml": stream(*holders, secret("mine", namespace="shop"))}
    write_files(root, files | {"charts/shop/templates/b.yaml": extra})
    monkeypatch.setattr(render, "run", lambda c, **more: (rendered.append(c[-2]), run(c, **more)))

    codes = [predict("charts/shop", "--values=envs/prod.yaml", cwd=root).code]
    codes.append(predict("cluster", cwd=root).code)

    assert codes == [0, 0]
    assert 0 < rendered.count("shop") <= rendered.count("release")


def test_a_new_source_takes_one_object_and_one_line(tmp_path, monkeypatch):
    def read(path, options):
        listed = (stub("toy.example/v1", "Toy", each) for each in path.read_text().split())
        origin = Origin(str(path), path.absolute())
        return Contents(manifests=[Resource(each, origin, options.namespace) for each in listed])

    def follow(release, holder, around):
        return release.followed_to([around.project / holder.name], namespace="shop")

    toy = Source(
        finds=lambda path: path if path.name == "Toyfile" else None,
        reads=read,
        follows={("toy.example", "Toy"): follow},
    )
    monkeypatch.setattr(reading, "SOURCES", [*reading.SOURCES, toy])
    files = {"Toyfile": "apps keys", "apps/a.yaml": stream(APP), "keys/a.yaml": stream(PULL)}

    checked = predict("Toyfile", cwd=write_files(tmp_path, files))

    assert checked.verdicts() == {"release": "pass", "release/apps": "pass", "release/keys": "pass"}
