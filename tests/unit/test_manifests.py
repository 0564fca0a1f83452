import pytest

from kindpull import Image, UsageError
from kindpull._testing.manifests import load

TEXT = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {at: 12:30, day: 2026-02-30}\n"
OBJECT = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {"name": "a"},
    "data": {"at": "12:30", "day": "2026-02-30"},
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_form_gives_what_kubectl_would_read(tmp_path, encoding):
    file = tmp_path / "a.yaml"
    file.write_text(TEXT, encoding=encoding, newline="\r\n")
    (tmp_path / "README.md").write_text("not: [a manifest")
    forms = [TEXT, file, str(file), tmp_path, OBJECT, [OBJECT], {"kind": "List", "items": [OBJECT]}]

    assert [load(form) for form in forms] == [[OBJECT]] * len(forms)


def test_an_image_stands_for_its_name():
    (loaded,) = load(OBJECT | {"data": {"image": Image("example.com/app:1", "sha256:0")}})

    assert loaded["data"] == {"image": "example.com/app:1"}


@pytest.mark.parametrize(
    ("source", "said"),
    [("password: [hunter2\n", "line 2"), ("kind: Pod", "no apiVersion"), (["a"], "no apiVersion")],
)
def test_an_error_names_the_fault_and_quotes_nothing(source, said):
    with pytest.raises(UsageError, match=said) as raised:
        load(source)

    assert "hunter2" not in str(raised.value)
