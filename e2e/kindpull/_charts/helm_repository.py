"""Fetches a chart from an HTTP or OCI repository, with Helm and the user's own Helm logins."""

import functools
import json
import re
import tempfile
import urllib.parse
from collections.abc import Sequence
from pathlib import Path

from kindpull._charts import semver
from kindpull._charts.chart import read_metadata
from kindpull._charts.fetching import contact, folder_for, without_login
from kindpull._config.options import Options
from kindpull._config.tools import HELM
from kindpull._host.commands import CommandError, run
from kindpull._host.documents import parse
from kindpull._host.errors import FetchError, NotHere, UsageError
from kindpull._host.folders import write_atomically
from kindpull._host.progress import say
from kindpull._host.redaction import Redactor
from kindpull._host.text import read_text
from kindpull._objects.trees import Tree, mappings, text

_NAME = re.compile(r"\w[\w.+-]{0,99}(/\w[\w.+-]{0,99})*", re.ASCII)
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
_ON_THIS_MACHINE = re.compile(r"oci://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(/.*)?")
_ALIAS = re.compile(r"(?:@|alias:)(.+)")


def pulled(repository: str, name: str, version: str, what: str, options: Options) -> Path:
    """Return an archive in the cache. With `--online` a range is resolved anew in each run."""
    url = _address(repository, what, options)
    if not _NAME.fullmatch(name) or not f"{url}{version}".isprintable():
        raise UsageError(f"{name!r} {version!r} is not a chart's name and version.")
    folder = folder_for("charts", url) / name
    kept = {urllib.parse.unquote(e.parent.name): e for e in folder.glob("*/chart.tgz")}
    best = semver.highest(version, kept)
    is_pinned = semver.is_exact(version) or bool(_DIGEST.fullmatch(version))
    best = None if "+" in version and version not in kept else best  # it names one build
    if best and (is_pinned or not options.online):
        return kept[best]
    if not options.online:
        raise NotHere(what)
    if not re.match("(https?|oci)://", url):
        problem = f"the repository {without_login(url)} is neither HTTP nor OCI"
        raise FetchError(what, problem, "Supply its charts with --charts DIR.")
    say(f"Fetching {what}")
    with tempfile.TemporaryDirectory(prefix="kindpull-") as scratch:
        pull = _pull_oci if url.startswith("oci://") else _pull_http
        pull(url, name, version, Path(scratch), what, options)
        (archive,) = Path(scratch).iterdir()
        got = version if is_pinned else str(read_metadata(archive).get("version"))
        file = folder / urllib.parse.quote(got, safe="").replace("..", "%2E%2E") / "chart.tgz"
        try:
            write_atomically(file, archive.read_bytes())
        except OSError as error:
            raise UsageError(f"Cannot write {file}: {error.strerror}.") from None
    return file


def _address(repository: str, what: str, options: Options) -> str:
    """`@name` is a repository that the user has added. One with no scheme is a registry."""
    if alias := _ALIAS.fullmatch(repository):
        named = (each for each in _users_repositories(options) if each.get("name") == alias[1])
        if not (repository := text(next(named, {}), "url")):
            raise NotHere(what)
    return (repository if "://" in repository else f"oci://{repository}").rstrip("/")


def _pull_oci(url: str, name: str, version: str, into: Path, what: str, options: Options) -> None:
    url = without_login(url)
    chart = f"{url}/{name}" + f"@{version}" * bool(_DIGEST.fullmatch(version))
    words = ["pull", f"--destination={into}", chart]
    words += [f"--version={version}"] * bool(version and not _DIGEST.fullmatch(version))

    def attempt() -> None:
        try:
            _helm(words, options)
        except CommandError as error:
            # Like Docker, it does without TLS only for a registry on this machine.
            if not (_ON_THIS_MACHINE.fullmatch(url) and "HTTP response to HTTPS" in error.output):
                raise
            _helm([*words, "--plain-http"], options)

    contact(url, what, options, attempt, name)


def _pull_http(url: str, name: str, version: str, into: Path, what: str, options: Options) -> None:
    try:
        flags = options.memo.once((_indexed, url), functools.partial(_indexed, url, options))
    except FetchError as shared:
        raise FetchError(what, shared.problem, shared.remedy) from None
    words = ["pull", *flags, f"--destination={into}", f"--version={version}", f"remote/{name}"]
    contact(url, what, options, lambda: _helm(words, options, _entry(url, options)), name)


def _indexed(url: str, options: Options) -> list[str]:
    """Fetch a repository's index, and return the flags with which Helm knows it as `remote`."""
    folder, entry = options.memo.new_folder(), _entry(url, options)
    config = folder / "repositories.yaml"
    write_atomically(config, json.dumps({"repositories": [entry]}), mode=0o600)
    flags = [f"--repository-config={config}", f"--repository-cache={folder}"]
    is_helm_3 = HELM.version(HELM.path(options.settings)) < (4,)
    words = ["repo", "update", *flags, *["--fail-on-repo-update-fail"] * is_helm_3]
    contact(url, "its index", options, lambda: _helm(words, options, entry))
    return flags


def _entry(url: str, options: Options) -> Tree:
    """Return the repository as Helm lists it, with the user's login or else that of the address."""
    plain = re.sub(r"(?<=://)[^/]*@", "", url, count=1)
    own = (e for e in _users_repositories(options) if text(e, "url").rstrip("/") == plain)
    found = re.match(r"\w+://([^/:]*):?([^/]*)@", url)
    words = map(urllib.parse.unquote, found.groups()) if found else ()
    login = dict(zip(("username", "password"), words, strict=False))
    listed = max(own, key=lambda each: bool(each.get("username")), default={})
    return login | {k: v for k, v in listed.items() if v} | {"name": "remote", "url": plain}


def _users_repositories(options: Options) -> list[Tree]:
    def read() -> list[Tree]:
        asked = run([HELM.path(options.settings), "env", "HELM_REPOSITORY_CONFIG"], timeout=60)
        file = Path(asked.strip())
        documents = parse(read_text(file), str(file)) if file.is_file() else []
        return [each for one in documents for each in mappings(one.data, "repositories")]

    return options.memo.once(_users_repositories, read)


def _helm(words: Sequence[str], options: Options, entry: Tree | None = None) -> None:
    """Helm prints why an index is not to be had on its standard output, so the two are joined."""
    redactor = Redactor([text(entry or {}, "password")])
    with tempfile.TemporaryDirectory(prefix="kindpull-") as scratch:
        unused = dict.fromkeys(("HELM_PLUGINS", "HELM_CONTENT_CACHE"), scratch)
        run(
            ["/bin/sh", "-c", 'exec "$0" "$@" 2>&1', HELM.path(options.settings), *words],
            timeout=options.settings.timeout,
            env={**unused, "HELM_DEBUG": None},
            redact=lambda said: redactor.redact(without_login(said)),
        )
