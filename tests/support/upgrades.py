"""Pairs of charts, and the workloads that cannot pull once the one is upgraded to the other."""

from support.objects import IMAGE, account, deployment, hook, job, secret, stream, write_chart

KEEP = {"helm.sh/resource-policy": "keep"}


def pairs(image=IMAGE, auths=None, **more):
    """Every name begins with the pair's own, so that all of them fit into one namespace."""

    def pull(name, annotations=None):
        return secret(f"@-{name}", auths, annotations=annotations)

    def api(*names, name="@-api", **spec):
        made = deployment(name, image, secrets=[f"@-{each}" for each in names], **spec, **more)
        labels = {"app": name}
        made["spec"]["selector"]["matchLabels"] = labels
        made["spec"]["template"]["metadata"]["labels"] = labels
        return made

    def migrate(events, *names, **spec):
        listed = [f"@-{each}" for each in names]
        made = job("@-migrate", image, secrets=listed, annotations=hook(events), **spec, **more)
        made["spec"]["template"]["spec"]["containers"][0]["command"] = ["sh", "-c", "exit"]
        made["spec"]["template"]["metadata"] = {"labels": {"app": "@-migrate"}}
        return made

    first = [pull("a"), api("a")]
    lending = [[pull(e), account("@-own", f"@-{e}"), api(account="@-own")] for e in "ab"]
    table = {
        "same": (first, [*first, migrate("pre-upgrade", "a")], []),
        "renamed-early": (first, [pull("b"), api("b"), migrate("pre-upgrade", "b")], ["migrate"]),
        "renamed-late": (first, [pull("b"), api("b"), migrate("post-upgrade", "b")], []),
        "old-name-early": (first, [pull("b"), api("b"), migrate("pre-upgrade", "a")], []),
        "old-name-late": (first, [pull("b"), api("b"), migrate("post-upgrade", "a")], ["migrate"]),
        "dropped": (first, [api("a")], ["api"]),
        "dropped-kept": ([pull("a", KEEP), api("a")], [api("a")], []),
        "made-a-hook": (first, [pull("a", hook("pre-install,pre-upgrade")), api("a")], ["api"]),
        "kept-hook": (first, [pull("a", hook("pre-upgrade") | KEEP), api("a")], []),
        "install-hook": (first, [pull("b", hook("pre-install")), api("b")], ["api"]),
        "old-account": (lending[0], [*lending[1], migrate("pre-upgrade", account="@-own")], []),
        "left-behind": (
            [*first, api("a", name="@-agent", annotations=KEEP)],
            [pull("b"), api("b")],
            ["agent"],
        ),
    }
    return {
        name: (*(stream(*e).replace("@-", f"{name}-") for e in (old, new)), denied)
        for name, (old, new, denied) in table.items()
    }


def denied_in(name):
    return {f"{name}-{each}" for each in pairs()[name][2]}


def write_pairs(folder, table):
    for name, versions in table.items():
        for version, text in zip(("old", "new"), versions, strict=False):
            write_chart(folder / version / name, {"templates/all.yaml": text})
    return folder
