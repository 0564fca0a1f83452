import shlex

import pytest

from support.loading import config_of, options_of


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("absent.yaml", "no file or folder absent.yaml"),
        ("oci://me:hunter2@example.test/chart", "helm pull"),
        ("settings.yaml", "no workload"),
        ("pod.yaml --set a=1", "are for a chart"),
        ("pod.yaml --set password=one,hunter2", "expected KEY=VALUE at character 14"),
        ("pod.yaml --set-json a={hunter2", "not valid JSON"),
        ("pod.yaml -n Prod", "not a valid name"),
        ("pod.yaml --secret a/b/c", "not a valid name"),
        ("pod.yaml --image UPPER", "not a valid image name"),
        ("pod.yaml --image app=pod.yaml", "not a tar file"),
        ("pod.yaml --ignore denied", "The codes are no-pull-secret"),
        ("pod.yaml --ignore rejected:Job", "not KIND/NAME"),
        ("pod.yaml --apply absent.yaml", "no file or folder"),
        ("- --apply -", "only once"),
        ("pod.tgz", "not a chart archive"),
    ],
)
def test_bad_input_is_refused_before_docker_is_needed(kindpull, tmp_path, pod, words, said):
    (tmp_path / "pod.yaml").write_text(pod())
    (tmp_path / "pod.tgz").write_text(pod())
    (tmp_path / "settings.yaml").write_text("apiVersion: v1\nkind: ConfigMap\n")

    done = kindpull("check", *words.split(), cwd=tmp_path, env={"PATH": ""})

    assert done.returncode == 2
    assert said in done.stderr
    assert "hunter2" not in done.stdout + done.stderr


def test_the_line_that_repeats_a_check_means_the_same():
    given = config_of(
        *("my chart", "-f", "v.yaml", "-n", "gpu", "--release=r", "--secret=other/login"),
        *("--set=a[0].name=login,on=true,list={1,2}", '--set-json=b={"c": [1]}', "--rotate"),
        *("--public=*", "--image=a:1=b", "--apply=c.yaml", "--ignore=rejected:Job/x"),
        r"--secret-key=a\.b.c",
    )

    assert options_of(*shlex.split(given.reproduce)[2:]) == given.options
