"""A chart or folder that merely shares a name with one that is referred to settles nothing."""

import pytest

from support.checking import predict
from support.gitops import URL, application, helm_release, kustomization, repository
from support.objects import deployment, resource, secret, stream, write_chart, write_files

ANOTHER = "https://git.example/acme/other.git"
SOUND = stream(deployment("app", secrets=["mine"]), secret("mine"))
FROM_TEAM = {"sourceRef": {"kind": "GitRepository", "name": "team"}}


@pytest.fixture
def check(tmp_path):
    return lambda files, *paths: predict(*paths, cwd=write_files(repository(tmp_path), files))


def source(url, namespace="flux"):
    spec = {"url": url}
    return resource("source.toolkit.fluxcd.io/v1", "GitRepository", "team", namespace, spec=spec)


@pytest.mark.parametrize(
    ("wanted", "paths", "code"),
    [
        ("apps", ["cluster"], 4),
        ("cluster/apps", ["cluster"], 4),
        ("cluster/apps", ["cluster/a.yaml", "cluster/apps"], 0),
        ("apps", ["cluster/a.yaml", "cluster/apps"], 0),
        ("apps", ["cluster/a.yaml", "cluster/apps/a.yaml"], 4),
    ],
)
def test_another_repositorys_folder_is_given_only_on_purpose(check, wanted, paths, code):
    holder = application(path=wanted, repoURL=ANOTHER)
    files = {"cluster/a.yaml": stream(holder), "cluster/apps/a.yaml": SOUND}

    assert check(files, *paths).code == code


def test_a_folder_that_flux_came_upon_was_not_given(check):
    files = {
        "cluster/a.yaml": stream(kustomization("prod", "./prod")),
        "prod/a.yaml": stream(source(ANOTHER), kustomization("team", "./apps", **FROM_TEAM)),
        "prod/apps/kustomization.yaml": "resources: [a.yaml]",
        "prod/apps/a.yaml": SOUND,
    }

    assert check(files, "cluster").by_release() == {
        ("release/prod", "Kustomization/team", "image-not-checked")
    }


def test_a_wrapper_is_not_the_chart_whose_name_it_has(check, tmp_path):
    remote = application(repoURL="https://charts.example", path="", chart="billing")
    write_chart(tmp_path / "billing", {"templates/a.yaml": stream(remote)})

    assert check({}, "billing").code == 4


@pytest.mark.parametrize(("path", "code"), [("apps", 0), ("other", 4)])
def test_a_generators_own_template_names_a_folder_too(check, path, code):
    def template(path):
        return {"template": {"metadata": {"name": "a"}, "spec": application(path=path)["spec"]}}

    spec = {"generators": [{"list": {"elements": [{}], **template(path)}}], **template("apps")}
    holder = resource("argoproj.io/v1alpha1", "ApplicationSet", "all", spec=spec)

    assert check({"a.yaml": stream(holder), "apps/a.yaml": SOUND}, "a.yaml", "apps").code == code


@pytest.mark.parametrize("place", ["cluster", "sources"])
@pytest.mark.parametrize(
    ("sources", "is_followed"),
    [
        ([source(URL)], True),
        ([source(ANOTHER)], False),
        ([source(URL, "elsewhere"), source(ANOTHER)], False),
        ([source(ANOTHER, "elsewhere"), source(URL)], True),
        ([source(ANOTHER, None)], False),
    ],
)
@pytest.mark.parametrize(
    "holder",
    [
        kustomization("team", "./apps", **FROM_TEAM),
        helm_release("team", {"sourceRef": FROM_TEAM["sourceRef"] | {"namespace": "flux"}}),
    ],
)
def test_a_source_says_which_repository_it_is_wherever_it_lies(
    check, place, sources, is_followed, holder
):
    files = {
        "cluster/a.yaml": stream(holder),
        f"{place}/team.yaml": stream(*sources),
        "apps/a.yaml": SOUND,
    }

    checked = check(files, "cluster")

    assert (bool(checked.workloads), checked.code == 4) == (is_followed, not is_followed)


def test_what_a_resource_set_would_make_is_not_checked(check):
    spec = {"resourcesTemplate": "kind: << inputs.kind >>\n<<- end >>"}
    holder = resource("fluxcd.controlplane.io/v1", "ResourceSet", "apps", spec=spec)

    checked = check({"a.yaml": SOUND + stream(holder)}, "a.yaml")

    assert (checked.code, checked.codes()) == (4, {("ResourceSet/apps", "image-not-checked")})
