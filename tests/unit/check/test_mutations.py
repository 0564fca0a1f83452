"""A release that passes has one thing broken, and with the default flags it must stop passing.

KINDPULL_TEST_MUTANTS and KINDPULL_TEST_SEED give a longer run, or another. `-s` shows the counts.
"""

import json
import os
import random
import re
import string
from collections import Counter
from dataclasses import dataclass, replace

import pytest

from support.checking import predict
from support.gitops import URL, application, helm_release, kustomization, repository
from support.objects import (
    DOCKER_CONFIG_JSON,
    account,
    deployment,
    login,
    named,
    resource,
    stream,
    write_chart,
    write_files,
)

SEED = int(os.environ.get("KINDPULL_TEST_SEED", "1"))
MUTANTS = int(os.environ.get("KINDPULL_TEST_MUTANTS", "8"))
"""For each layout."""
KEY, NAMESPACE, ACCOUNT = "imagePullSecrets", "shop", "runner"


@dataclass(frozen=True)
class App:
    """All that one pod's pull rests on. What is None is left out."""

    image_host: str
    login_host: str | None
    listed: str | None
    secret_name: str | None
    """None if the secret is made by hand."""
    uses_account: bool
    key: str | None = KEY
    namespace: str = NAMESPACE
    runs_as: str | None = ACCOUNT
    account_name: str | None = ACCOUNT
    account_namespace: str = NAMESPACE
    secret_type: str | None = DOCKER_CONFIG_JSON
    data_key: str | None = ".dockerconfigjson"
    auths_key: str | None = "auths"
    secret_namespace: str = NAMESPACE
    secret_cluster: str | None = "prod"

    @property
    def listing(self):
        return {self.key: named(*filter(None, [self.listed]))} if self.key else {}

    def secrets(self):
        logins = {self.login_host: login()} if self.login_host else {}
        config = json.dumps({self.auths_key: logins} if self.auths_key else logins)
        fields = {"stringData": {self.data_key: config} if self.data_key else {}}
        fields |= {"type": self.secret_type} if self.secret_type else {}
        made = resource("v1", "Secret", self.secret_name, self.secret_namespace, **fields)
        return [made] if self.secret_name else []

    def objects(self, listing):
        """Its Deployment, and its account if it gets the secret from one."""
        made = deployment("api", f"{self.image_host}/acme/api:1", namespace=self.namespace)
        spec = made["spec"]["template"]["spec"]
        del spec[KEY]
        spec |= {"serviceAccountName": self.runs_as} if self.uses_account else listing
        lender = account(self.account_name, namespace=self.account_namespace)
        del lender[KEY]
        return [made, *[lender | listing] * bool(self.uses_account and self.account_name)]


@dataclass(frozen=True)
class Case:
    sound: App
    app: App
    has_sibling: bool
    """Another pod of the release lists the secret, and is never broken."""
    is_on_staging: bool
    """The second cluster, if there is one, has the sound release."""

    def siblings(self):
        image, listed = f"{self.sound.image_host}/acme/worker:1", [self.sound.listed]
        return [deployment("worker", image, namespace=NAMESPACE, secrets=listed)] * self.has_sibling

    def manifests(self, app):
        return stream(*app.objects(app.listing), *self.siblings())

    def template(self, app):
        text = stream(*app.objects({KEY: "LIST"}), *self.siblings())
        return text.replace('"LIST"', "{{ toJson .Values.imagePullSecrets }}")

    def apps(self):
        return {"prod": self.app} | ({"staging": self.sound} if self.is_on_staging else {})

    def infrastructure(self, cluster):
        secrets = self.app.secrets() * (cluster == self.app.secret_cluster)
        if cluster == "staging" and self.is_on_staging:
            secrets = self.sound.secrets()
        return stream(resource("v1", "Namespace", NAMESPACE), *secrets)


def plain_manifests(root, case):
    write_files(
        root,
        {"k8s/app.yaml": case.manifests(case.app), "k8s/pull.yaml": stream(*case.app.secrets())},
    )
    return ["k8s"]


def overlay(root, case):
    is_listed = bool(case.app.secret_name and case.app.secret_cluster)
    files = {
        "base/app.yaml": case.manifests(case.app),
        "base/kustomization.yaml": "resources: [app.yaml]",
        "prod/kustomization.yaml": json.dumps(
            {"resources": ["../base", *["pull.yaml"] * is_listed]}
        ),
        "prod/pull.yaml": stream(*case.app.secrets()),
    }
    write_files(root, files)
    return ["prod"]


def chart_with_values(root, case):
    write_chart(root / "app", {"templates/app.yaml": case.template(case.app)}, f"{KEY}: []")
    files = {"prod.yaml": json.dumps(case.app.listing), "pull.yaml": stream(*case.app.secrets())}
    write_files(root, files)
    return ["app", *["pull.yaml"] * bool(case.app.secret_name), "-f", "prod.yaml", "-n", NAMESPACE]


def chart_with_its_secret(root, case):
    files = {"templates/app.yaml": case.template(case.app) + stream(*case.app.secrets())}
    write_chart(root / "app", files, json.dumps({KEY: []} | case.app.listing))
    return ["app", "-n", NAMESPACE]


def _flux(root, case, deploying):
    source = resource(
        "source.toolkit.fluxcd.io/v1", "GitRepository", "platform", "flux", spec={"url": URL}
    )
    for cluster in ("prod", "staging"):
        holders = [source, kustomization("infra", f"./infra/{cluster}")]
        if app := case.apps().get(cluster):
            holders.append(kustomization("apps", f"./apps/{cluster}"))
            write_files(root, {f"apps/{cluster}/app.yaml": deploying(cluster, app)})
        files = {
            f"clusters/{cluster}/all.yaml": stream(*holders),
            f"infra/{cluster}/all.yaml": case.infrastructure(cluster),
        }
        write_files(root, files)
    repository(root)
    return ["clusters"]


def _chart_of(root, case, cluster, app):
    write_chart(root / "charts" / cluster, {"templates/app.yaml": case.template(app)}, f"{KEY}: []")
    return f"./charts/{cluster}"


def flux_kustomizations(root, case):
    return _flux(root, case, lambda _, app: case.manifests(app))


def flux_helm_releases(root, case):
    def deploying(cluster, app):
        chart = {"chart": _chart_of(root, case, cluster, app)}
        return stream(helm_release(chart=chart, values=app.listing))

    return _flux(root, case, deploying)


def argo_cd_applications(root, case):
    def sent(name, cluster, **source):
        made = application(**source)
        made["metadata"]["name"] = f"{name}-{cluster}"
        made["spec"]["destination"]["name"] = cluster
        return made

    holders = []
    for cluster in ("prod", "staging"):
        write_files(root, {f"infra/{cluster}/all.yaml": case.infrastructure(cluster)})
        holders.append(sent("infra", cluster, path=f"infra/{cluster}"))
    for cluster, app in case.apps().items():
        chart = _chart_of(root, case, cluster, app)
        holders.append(sent("shop", cluster, path=chart, helm={"valuesObject": app.listing}))
    write_files(repository(root), {"clusters/all.yaml": stream(*holders)})
    return ["clusters"]


ON_TWO_CLUSTERS = (flux_kustomizations, flux_helm_releases, argo_cd_applications)
LAYOUTS = (plain_manifests, overlay, chart_with_values, chart_with_its_secret, *ON_TWO_CLUSTERS)


def misspelt(word, chance):
    """One letter is left out, doubled, replaced, or swapped with the next."""
    at = chance.choice([n for n in range(len(word) - 1) if word[n : n + 2].isalpha()])
    one, other = word[at : at + 2]
    slips = (other, one * 2 + other, chance.choice(string.ascii_lowercase) + other, other + one)
    made = word[:at] + chance.choice(slips) + word[at + 2 :]
    return made if made.lower() != word.lower() else misspelt(word, chance)


def mutations(layout, app, chance):
    """Return each way to break it: a name, a field and its new value."""
    words, places = ["key", "listed"], ["namespace"]
    if app.uses_account:
        words += ["runs_as", "account_name"]
        places += ["account_namespace"]
    found = []
    if app.secret_name:
        words += ["secret_name", "secret_type", "data_key", "auths_key", "login_host"]
        places += ["secret_namespace"]
        found += [("misspell", "image_host", misspelt(app.image_host, chance))]
        found += [("move", "secret_cluster", "staging")] * (layout in ON_TWO_CLUSTERS)
        found += [("drop", "secret_cluster", None)] * (layout is overlay)
    found += (("drop", each, None) for each in words)
    found += (("misspell", each, misspelt(getattr(app, each), chance)) for each in words)
    return found + [("move", each, chance.choice(["default", "infra"])) for each in places]


def sound_case(layout, chance):
    host = chance.choice(["r.example", "ghcr.io"])
    name = chance.choice(["regcred", "pull", "corp-registry"])
    is_defined = layout is chart_with_its_secret or chance.random() < 0.7
    app = App(host, host, name, name if is_defined else None, uses_account=chance.random() < 0.4)
    is_on_staging = layout in ON_TWO_CLUSTERS and chance.random() < 0.5
    return Case(app, app, chance.random() < 0.5, is_on_staging)


def rests_on_a_named_secret(case, checked):
    """Nothing in the input speaks against the secret, and the verdict says that it is needed."""
    app = case.app
    is_defined = any(each.secret_name for each in case.apps().values())
    has_a_rival = case.has_sibling and app.listed != case.sound.listed
    (verdict,) = re.findall(r"(?m)^PASS .*", checked.output)
    by_hand = re.findall(r"[\w-]+/[\w-]+", verdict.partition("made by hand: ")[2])
    return not (is_defined or has_a_rival) and f"{app.namespace}/{app.listed}" in by_hand


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_mutant_passes_unless_its_verdict_names_a_secret_made_by_hand(layout, tmp_path_factory):
    def checked_as(case):
        root = tmp_path_factory.mktemp("mutant")
        return predict(*layout(root, case), cwd=root)

    chance = random.Random(f"{SEED} {layout.__name__}")
    counts, wrong = Counter(), []
    while counts.total() < MUTANTS:
        sound = sound_case(layout, chance)
        assert (passed := checked_as(sound)).code == 0, f"{sound}\n{passed.output}"
        ways = mutations(layout, sound.app, chance)
        for way in chance.sample(ways, min(4, MUTANTS - counts.total())):
            _, field, value = way
            case = replace(sound, app=replace(sound.app, **{field: value}))
            checked = checked_as(case)
            counts[int(checked.code)] += 1
            if checked.code == 0 and not rests_on_a_named_secret(case, checked):
                wrong.append(f"{way} of {sound}")

    print(f"\n{layout.__name__}, by exit code: {dict(sorted(counts.items()))}", *wrong, sep="\n")
    assert wrong == []
    assert counts[1]
