"""`--with`: installed first, and not judged."""

from support.objects import definition, deployment, pod, resource, secret, stream, write_chart

WIDGET = resource("example.com/v1", "Widget", "a", spec={"pullSecret": "regcred"})
IF_DEFINED = '{{ if .Capabilities.APIVersions.Has "example.com/v1/Widget" }}'


def test_its_definitions_and_secrets_count_and_its_own_faults_do_not(check, tmp_path):
    faults = [deployment("denied", colour="red"), pod("refused", policy="Sometimes")]
    files = {
        "crds/widget.yaml": stream(definition("Widget", {"size": {"type": "integer"}})),
        "templates/all.yaml": stream(secret("{{ .Release.Name }}-login"), *faults),
    }
    write_chart(tmp_path / "base", files)
    own = f"{IF_DEFINED}\n{stream(WIDGET, pod('api', secrets=['base-login']))}{{{{ end }}}}"
    write_chart(tmp_path / "app", {"templates/all.yaml": own})

    checked = check("app", "--with=base", "-n", "dependencies", cwd=tmp_path)

    assert checked.codes() == {("Widget/a", "unknown-field")}
    assert (checked.workloads.keys(), checked.statuses()) == ({"Pod/api"}, {"ok"})
    assert "refuses:\nPod/refused" in checked.notes
