"""The options of `check` and of `audit`."""

import functools
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kindpull._config import parsers
from kindpull._config.assignments import Assignment, parse_assignments, parse_key
from kindpull._config.codes import Ignore, parse_ignore
from kindpull._config.option import Option, Repeat, Scope, declare
from kindpull._config.parsers import GitRef, OwnImage, Variant
from kindpull._config.settings import Settings
from kindpull._host.fence import Fence
from kindpull._host.memo import Memo
from kindpull._host.policy import DEFAULT_POLICY, Policy
from kindpull._objects.node_credentials import parse_match_image
from kindpull._objects.pods import PodTemplate, container_specs
from kindpull._objects.pull_secrets import SecretName
from kindpull._objects.sensitive import could_be_a_credential
from kindpull._objects.trees import KeyPath, format_key, text, walk

DEFAULT_SECRET = "regcred"
_HARMLESS_WORDS = ("", "Always", "IfNotPresent", "Never", DEFAULT_SECRET)


@dataclass(frozen=True)
class InlineValues:
    """Values that stand within an object, and are given to Helm as a file."""

    label: str
    content: str = field(repr=False)


def _one(default: Any, *declaration: Any, **more: Any) -> Any:
    return declare(default, Option(*declaration, **more))


def _many(*declaration: Any, **more: Any) -> Any:
    return declare((), replace(Option(*declaration, **more), repeat=Repeat.ADDS_UP))


def _switch(key: str, purpose: str, **more: Any) -> Any:
    return declare(False, Option(key, "", purpose, parsers.switch, **more))


def _paths(key: str, metavar: str, purpose: str, **more: Any) -> Any:
    given: dict[str, Any] = {"parse": parsers.input_path} | more
    return _many(key, metavar, purpose, from_toml=parsers.toml_paths, **given)


def _assigning(key: str, purpose: str) -> Option:
    def parse(typed: str | Assignment) -> list[Assignment]:
        return list(parse_assignments(f"--{key}", typed)) if isinstance(typed, str) else [typed]

    def show(typed: str, options: "Options") -> Iterator[str]:
        harmless = {*_HARMLESS_WORDS, *(each.name for each in options.secrets)}
        for each in parse(typed):
            yield f"{format_key(each.path)}={_unless_private(each, harmless)}".removeprefix("=")

    from_toml = None if key == "set-string" else parsers.toml_assignments
    more: dict[str, Any] = {"group": "release", "repeat": Repeat.ADDS_UP, "is_for_charts": True}
    return Option(key, "K=V", purpose, parse, from_toml=from_toml, show=show, **more)


def _unless_private(assignment: Assignment, harmless: set[str]) -> str:
    """Hide any text that is not known to be harmless. It may be a password, whatever its key."""
    for path, value in walk(assignment.value, assignment.path):
        if isinstance(value, str) and value not in harmless:
            return "..."
        if type(value) in (int, float) and could_be_a_credential(path, value):
            return "..."
    if assignment.flag == "--set-json":
        return re.sub(r"(?<=\d)\.0\b", "", json.dumps(assignment.value))
    items = assignment.value if isinstance(assignment.value, list) else [assignment.value]
    words = ",".join(each if isinstance(each, str) else json.dumps(each) for each in items)
    return f"{{{words}}}" if items is assignment.value else words


_of_images: Callable[..., Any] = functools.partial(_many, group="images")


@dataclass(frozen=True, kw_only=True)
class CommonOptions:
    """The options that `check` and `audit` share."""

    settings: Settings = field(default_factory=Settings)
    unused: tuple[str, ...] = ()
    """What the user has set, and this command has no use for."""
    public: tuple[str, ...] = _of_images(
        "public", "GLOB", "images that need no secret", parsers.image_glob
    )
    private: tuple[str, ...] = _of_images(
        "private", "GLOB", "the only images that need one", parsers.image_glob
    )
    also_private: tuple[str, ...] = ()
    """The globs of the project's releases. They say nothing about any other image."""
    node_credentials: tuple[str, ...] = _of_images(
        "node-credentials", "GLOB", "images that the nodes have a login for", parse_match_image
    )
    online: bool = _switch(
        "online",
        "ask each image's registry whether it can be pulled",
        commands={
            "check": "fetch remote charts, and ask each image's registry whether it can be pulled"
        },
        scope=Scope.TOP,
    )
    ignores: tuple[Ignore, ...] = _many(
        "ignore", "CODE[:[NAMESPACE/]KIND/NAME]", "accept one", parse_ignore, group="known findings"
    )
    baseline: Path | None = _one(
        None,
        "baseline",
        "FILE",
        "accept those in this file",
        parsers.input_path,
        group="known findings",
        from_toml=parsers.toml_path,
    )
    write_baseline: Path | None = _one(
        None,
        "write-baseline",
        "FILE",
        "accept all, and list them there",
        parsers.output_file,
        group="known findings",
        scope=Scope.NOWHERE,
        show=None,
    )


@dataclass(frozen=True, kw_only=True)
class Options(CommonOptions):
    """How to check one release."""

    name: str = _one("release", "name", "NAME", parse=parsers.release_name, scope=Scope.RELEASE)
    paths: tuple[Path, ...] = _paths("paths", "PATH", "", scope=Scope.RELEASE)
    needs: tuple[str, ...] = _many("needs", "NAME", scope=Scope.RELEASE)
    variants: tuple[Variant, ...] = _many(
        "variants",
        "GLOB",
        parse=lambda variant: variant,
        from_toml=parsers.toml_variants,
        is_for_charts=True,
    )
    values_files: tuple[Path | InlineValues, ...] = _paths(
        "values",
        "FILE",
        "a values file",
        parse=parsers.values_files,
        short="-f",
        group="release",
        is_for_charts=True,
    )
    assignments: tuple[Assignment, ...] = declare(
        (),
        # This is the order in which Helm applies them, wherever they stand on the command line.
        _assigning("set-json", "a value in JSON"),
        _assigning("set", "a value"),
        _assigning("set-string", "a value that is always a string"),
    )
    namespace: str = _one(
        "default",
        "namespace",
        "NAMESPACE",
        "its namespace (default)",
        parsers.namespace,
        short="-n",
        group="release",
    )
    release: str = _one(
        "release",
        "release",
        "NAME",
        "its name (release); with no PATH, the one to check",
        parsers.release_name,
        group="release",
        scope=Scope.RELEASE,
    )
    declared_secrets: tuple[SecretName, ...] = _many(
        "secret", "[NAMESPACE/]NAME", "a pull secret made by hand", parsers.secret, group="secrets"
    )
    secret_keys: tuple[KeyPath, ...] = _many(
        "secret-key",
        "KEY",
        "a key of the values to set to it",
        parse_key,
        group="secrets",
        is_for_charts=True,
    )
    find_keys: bool = _switch(
        "find-keys",
        "find the chart's pull-secret keys and set them, even though values are given",
        group="secrets",
        is_for_charts=True,
    )
    as_is: bool = _switch(
        "as-is", "set no value, and assume no secret but those of --secret", group="secrets"
    )
    rotate: bool = _switch(
        "rotate", "then rotate the secrets, upgrade and check again", group="secrets"
    )
    upgrade_from: tuple[Path | GitRef, ...] = _one(
        (),
        "upgrade-from",
        "OLD",
        "install this first, and judge the upgrade: a path, or git:REF",
        parsers.old_version,
        group="upgrades",
        repeat=Repeat.WITHIN_A_LAYER,
        from_toml=parsers.toml_old_versions,
    )
    old_images: tuple[OwnImage, ...] = _many(
        "old-image",
        "REF[=LOCAL]",
        "as --image, for the old version",
        parsers.own_image,
        group="upgrades",
        from_toml=parsers.toml_images,
    )
    images: tuple[OwnImage, ...] = _many(
        "image",
        "REF[=LOCAL]",
        "really run REF, from local Docker or an archive",
        parsers.own_image,
        group="operators",
        from_toml=parsers.toml_images,
    )
    apply: tuple[Path, ...] = _paths(
        "apply", "FILE", "objects to add afterwards, such as custom resources", group="operators"
    )
    dependencies: tuple[Path, ...] = _paths(
        "with", "PATH", "a dependency: installed first, and not judged", group="operators"
    )
    discovered: bool = _switch("discovered", "")
    """It was found by a search, so it is no error if it does not render."""
    explore: bool = _switch(
        "explore", "also switch on each workload that the values leave off", group="release"
    )
    charts: tuple[Path, ...] = _paths(
        "charts",
        "DIR",
        "charts and archives beneath it stand for remote charts of the same name",
        group="remote charts",
    )
    predict: bool = _switch(
        "predict",
        "work the verdicts out from the kubelet's rules, with no Docker and no cluster",
        scope=Scope.TOP,
    )
    keep_failed: bool = _switch(
        "keep-failed",
        "leave the cluster at the first denied pod, and say how to look at it",
        scope=Scope.NOWHERE,
    )
    shard: tuple[int, int] = _one(
        (1, 1), "shard", "I/N", "the I-th of N parts", parsers.shard, scope=Scope.NOWHERE
    )
    needed: tuple["Options", ...] = ()
    """The releases that `needs` names."""
    own_private: tuple[str, ...] = ()
    """The `private` globs that were written for this release alone."""
    images_not_run: tuple[OwnImage, ...] = ()
    """The images that the project's file would run, if this were not a prediction."""
    fence: Fence = field(default_factory=Fence)
    """The repository, the paths that were given, and what has been fetched."""
    memo: Memo = field(default_factory=Memo, compare=False, repr=False)
    """What the releases of one run share: charts as they were read, and what was fetched."""
    is_of_a_project: bool = False
    may_be_empty: bool = False
    """It is one part of a larger check, so it need not have a workload."""

    @property
    def secrets(self) -> tuple[SecretName, ...]:
        """The secrets of `--secret`. One with no namespace is in the release's."""
        return tuple(
            SecretName(each.namespace or self.namespace, each.name)
            for each in self.declared_secrets
        )

    @property
    def runs_dependencies(self) -> bool:
        """Dependencies that really run may make pods for an input that names no image."""
        return bool((self.dependencies or self.needed) and self.images)

    def own_image(self, image: str) -> OwnImage | None:
        return next((each for each in self.images if each.matches(image)), None)

    def really_runs(self, template: PodTemplate) -> bool:
        """Tell whether this is a workload's own template, with one of the images of `--image`."""
        images = (text(each, "image") for each in container_specs(template.spec))
        return bool(self.images) and not template.path and any(map(self.own_image, images))


_of_the_audit: dict[str, Any] = {"group": "cluster", "scope": Scope.NOWHERE}


@dataclass(frozen=True, kw_only=True)
class AuditOptions(CommonOptions):
    """Which cluster to audit, and how much of it."""

    dumps: tuple[Path, ...] = _many(
        "from",
        "FILE",
        "a dump from `kubectl get`, or -, in place of a cluster",
        parsers.input_path,
        takes_several_words=True,
        **_of_the_audit,
    )
    kubeconfig: str = _one(
        "", "kubeconfig", "FILE", "as for kubectl", parsers.filled, **_of_the_audit
    )
    context: str = _one("", "context", "NAME", "as for kubectl", parsers.filled, **_of_the_audit)
    namespaces: tuple[str, ...] = _many(
        "namespace", "NAMESPACE", "only these (all)", parsers.namespace, short="-n", **_of_the_audit
    )
    read_secrets: bool = _switch(
        "read-secrets", "also get the pull secrets that pods name", **_of_the_audit
    )

    @property
    def policy(self) -> Policy:
        return self.settings.policy or DEFAULT_POLICY

    def covers(self, namespace: str) -> bool:
        return not self.namespaces or namespace in self.namespaces
