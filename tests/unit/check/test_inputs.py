import json

import pytest
import yaml

from kindpull._config.options import Options
from kindpull._host import documents, text
from kindpull._host.errors import UsageError
from kindpull._objects.files import kustomization_at, read_manifests
from kindpull._sources import kustomize
from support.checking import predict
from support.objects import deployment, resource, stream, write_files

CLEAN = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: café
spec:
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
"""
BODY = yaml.safe_load(CLEAN)
READ_BACK = BODY | {
    "metadata": {"name": "café", "uid": "1", "resourceVersion": "2", "managedFields": [{}]},
    "status": {"replicas": 1},
}
ITS_REPLICA_SET = {
    "apiVersion": "apps/v1",
    "kind": "ReplicaSet",
    "metadata": {
        "name": "api-1",
        "ownerReferences": [
            {"apiVersion": "apps/v1", "kind": "Deployment", "name": "café", "controller": True}
        ],
    },
}
SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows redirect": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-32": CLEAN.encode("utf-32"),
    "utf-16 with no mark": CLEAN.encode("utf-16-be"),
    "joined files with marks": "# nothing\n\ufeff---\n".encode("utf-8-sig") + CLEAN.encode(),
    "helm's preamble": f"Pulled: r.example/a:1\nDigest: sha256:ab\n---\n{CLEAN}".encode(),
    "json with tabs": json.dumps(BODY, indent="\t").encode(),
    "json values in a row": f"{{}}\n{json.dumps([BODY])}\n".encode(),
    "empty documents": f"---\n# only this\n---\n\n---\n{CLEAN}...\n---\n".encode(),
    "anchors": CLEAN.replace("matchLabels: {", "matchLabels: &l {")
    .replace("      labels: {app: api}", "      labels: {<<: *l}")
    .encode(),
    "kubectl get all": yaml.safe_dump(
        {"apiVersion": "v1", "kind": "List", "items": [READ_BACK, ITS_REPLICA_SET]}
    ).encode(),
    "typed list": json.dumps(
        {
            "apiVersion": "apps/v1",
            "kind": "DeploymentList",
            "items": [{key: BODY[key] for key in ("metadata", "spec")}],
        }
    ).encode(),
}


def read(path):
    if file := kustomization_at(path):
        return kustomize.SOURCE.reads(file, Options()).manifests
    return read_manifests(path, "default").resources


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_object(tmp_path, form):
    (tmp_path / "my app.yml").write_bytes(SAVED[form])

    assert [each.body for each in read(tmp_path)] == [BODY]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("12:30", "12:30"),
        ("=", "="),
        ("2024-01-01", "2024-01-01"),
        ("0644", 420),
        ("0o644", 420),
        ("1e3", 1000),
        ("1.10", 1.1),
        ("y", True),
        ("Off", False),
        ("'no'", "no"),
        ("!!str 1", "1"),
        ("~", None),
        ("{80: http}", {"80": "http"}),
    ],
)
def test_scalars_mean_what_they_mean_to_kubectl(written, meant):
    assert documents.parse(f"key: {written}", "file")[0].data == {"key": meant}


def laughs(first):
    levels = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(12))
    return "\n".join([f"a0: &a0 {first}", *levels])


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("a: 1\nb:\n\tc: hunter2-secret\n", r"line 3: this is not valid YAML(?s:.*)tabs"),
        ("a: 1\npassword: 'hunter2-secret\n", r"line 3: .* from line 2"),
        ("kind: Pod\nimage: {{ .Values.image }}\n", r"line 2: .*Helm template"),
        ("a: 1\nb: \x07\n", r"line 2: .*U\+0007"),
        ("```yaml\na: 1\n```\n", r"line 1: (?s:.*)Markdown fence"),
        ("a:\u00a01\nb: 2\n", r"Line 1 has a no-break space"),
        ("a: &a [*a]\n", r"line 1: this alias"),
        (CLEAN + "---\nkind: Pod\n", r"line 12: .* no apiVersion"),
        ("replicas: 2\n", r"(?s)not a Kubernetes object.*-f"),
        ("[" * 100_000, "line 1: .*nest"),
        ("[" * 300 + "]" * 300, "deeper than the limit"),
        (laughs("x"), "aliases expand"),
        (laughs("x" * 100_000), r"line 4: aliases expand"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_content_is_refused_with_its_file_and_line(tmp_path, content, said):
    (tmp_path / "bad.yaml").write_text(content)

    with pytest.raises(UsageError, match=said) as refused:
        read(tmp_path / "bad.yaml")

    assert "bad.yaml" in str(refused.value)
    assert "hunter2" not in str(refused.value)


def test_text_in_another_encoding_is_refused(tmp_path):
    (tmp_path / "old.yaml").write_bytes(CLEAN.encode("cp1252"))

    with pytest.raises(UsageError, match="line 4: this is not UTF-8"):
        read(tmp_path)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.yaml").open("wb") as file:
        file.truncate(text.MAX_BYTES + 1)

    with pytest.raises(UsageError, match="larger than the limit of 256 MiB"):
        read(tmp_path)


def test_a_folder_passes_over_other_files_and_says_so(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/api.yaml").write_text(f"# first\n---\n{CLEAN}")
    (tmp_path / "mkdocs.yml").write_text("site_name: docs\n")

    files = read_manifests(tmp_path, "default")

    (found,) = files.resources
    assert (found.origin.file, found.origin.line) == (tmp_path / "deep/api.yaml", 3)
    assert files.passed_over == [tmp_path / "mkdocs.yml"]


def test_a_folder_that_holds_a_chart_is_not_read_as_manifests(tmp_path, chart):
    chart({})

    with pytest.raises(UsageError, match=r"holds a chart(?s:.*)my charts/app"):
        read(tmp_path)


def test_a_kustomization_is_built(tmp_path, pod):
    (tmp_path / "pod.yaml").write_text(pod())
    (tmp_path / "kustomization.yaml").write_text("namePrefix: prod-\nresources: [pod.yaml]\n")

    assert [each.name for each in read(tmp_path)] == ["prod-app"]


def test_a_broken_kustomization_shows_kustomizes_message(tmp_path):
    (tmp_path / "kustomization.yaml").write_text("resources: [absent.yaml]\n")

    with pytest.raises(UsageError, match=r"(?s)does not build.*absent\.yaml"):
        read(tmp_path)


def test_a_job_that_was_read_back_loses_its_generated_selector(tmp_path):
    labels = {"app": "x", "batch.kubernetes.io/controller-uid": "1", "job-name": "x"}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "x"}, "spec": spec}
    (tmp_path / "job.json").write_text(json.dumps(job))

    assert read(tmp_path)[0].body["spec"] == {"template": {"metadata": {"labels": {"app": "x"}}}}


@pytest.mark.parametrize(
    "content",
    [
        b"title: Handbook\nkind: docs\n",
        b'["1.0", "1.1"]',
        b"test:\n  script: !reference [.setup, script]\n",
        b'{"compilerOptions": {} // with a comment\n,,}',
        b"name: {{ jinja }}: x\n",
        b"apiVersion: 1\ndatasources: []\n",
        b"apiVersion: v1\nkind: Config\nclusters: []\n",
        b"apiVersion: skaffold/v4\nkind: Config\nmetadata: {name: a}\n",
        "name: café\n".encode("cp1252"),
    ],
)
def test_another_tools_file_in_a_folder_is_passed_over(tmp_path, content):
    (tmp_path / "other.yaml").write_bytes(content)

    assert read_manifests(tmp_path, "default").passed_over == [tmp_path / "other.yaml"]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (CLEAN + CLEAN, "line 11: a second object starts here"),
        (CLEAN.replace("apiVersion: apps/v1\n", ""), "no apiVersion"),
        (CLEAN.replace("kind: Deployment\n", ""), "no kind"),
        (CLEAN + "\tbroken", "not valid YAML"),
    ],
    ids=["joined", "no version", "no kind", "broken"],
)
def test_a_faulty_manifest_in_a_folder_is_not_passed_over(tmp_path, content, said):
    (tmp_path / "api.yaml").write_text(content)

    with pytest.raises(UsageError, match=said):
        read(tmp_path)


def test_linked_folders_are_read_once_and_a_loop_ends(tmp_path):
    for name in ("top", "shared"):
        (tmp_path / name).mkdir()
    (tmp_path / "shared/api.yaml").write_text(CLEAN)
    for link, target in (("top/a", "shared"), ("top/b", "shared"), ("shared/up", "top")):
        (tmp_path / link).symlink_to(tmp_path / target)

    assert [each.body for each in read(tmp_path / "top")] == [BODY]


CONFIG = stream(resource("planner.example/v1", "Config", "planner", spec={"replicas": 1}))


def test_a_chart_with_a_custom_resource_named_config_is_checked(chart):
    files = {"templates/api.yaml": stream(deployment("api")), "templates/config.yaml": CONFIG}

    checked = predict(chart(files))

    assert (checked.code, checked.codes()) == (1, {("Deployment/api", "no-pull-secret")})


@pytest.mark.parametrize("beside", [{}, {"kustomization.yaml": "resources: [config.yaml]"}])
def test_a_custom_resource_named_config_is_an_object(tmp_path, beside):
    write_files(tmp_path, {"config.yaml": CONFIG, **beside})

    assert [each.kind for each in read(tmp_path)] == ["Config"]


def test_what_kustomize_built_is_an_object_though_it_looks_like_a_kubeconfig(tmp_path):
    files = {"a.yaml": stream(resource("v1", "Config", "a"))}
    write_files(tmp_path, files | {"kustomization.yaml": "resources: [a.yaml]"})

    assert [each.kind for each in read(tmp_path)] == ["Config"]
