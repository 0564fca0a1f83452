"""Fetches the files of one revision of a Git repository. Nothing of that repository is run."""

import base64
import functools
import os
import re
import tempfile
import urllib.parse
from collections.abc import Mapping
from pathlib import Path

from kindpull._charts import semver
from kindpull._charts.fetching import Trouble, contact, failure, folder_for, without_login
from kindpull._config.options import Options
from kindpull._host.commands import CommandError, run
from kindpull._host.errors import FetchError, NotHere, UsageError
from kindpull._host.folders import write_atomically
from kindpull._host.progress import say

_REMOTE = re.compile(r"(https?|ssh|git)://[^\s/-]\S*|(\w[\w.-]*@)?\w[\w.-]*:(?!:|//)[^\s-]\S*")
_LOGIN = re.compile(r"(https?://)([^/:]*):?([^/]*)@(.*)")
_COMMIT = re.compile(r"[0-9a-f]{7,40}")
_TAGS = "refs/tags/"
_OF_THE_USERS_REPOSITORY = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_NAMESPACE"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_SHALLOW_FILE"),
)
_GUARDS = {
    **dict.fromkeys(_OF_THE_USERS_REPOSITORY),
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:git",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "LC_ALL": "C",
}
# The user's own configuration may define filters, which a repository's attributes would start.
_NO_CONFIGURATION = {
    **dict.fromkeys(("GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS")),
    **dict.fromkeys(("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"), os.devnull),
}


def checked_out(url: str, revision: str, options: Options) -> Path:
    """Return a folder in the cache. With `--online` a name is resolved anew in each run."""
    folder, what = folder_for("git", url), f"the repository {without_login(url)}"
    what += f" at {revision}" * (revision != "HEAD")
    kept = {urllib.parse.unquote(e.name): e.read_text() for e in folder.glob("names/[!.]*")}
    is_a_commit = bool(_COMMIT.fullmatch(revision))
    commits = sorted(folder.glob(f"{revision}*")) if is_a_commit else []
    if commits:
        return commits[0]
    if not options.online:
        if (name := _name_of(revision, kept)) and (folder / kept[name]).is_dir():
            return folder / kept[name]
        raise NotHere(what)
    if not (_REMOTE.fullmatch(url) and url.isprintable()) or url.startswith("file:"):
        problem = f"{without_login(url)} is not an address of HTTP, SSH or Git"
        raise FetchError(what, problem, "Correct the address.")
    names = _names(url, what, options)
    name = _name_of(revision, names)
    if not (name or is_a_commit):
        raise failure(url, Trouble.LACKS_IT, what)
    try:
        files = folder / names[name] if name else None
        if not (files and files.is_dir()):
            say(f"Fetching {what}")
            files = _fetch(url, name or revision, folder, what, options)
        if name:
            write_atomically(folder / "names" / urllib.parse.quote(name, safe=""), files.name)
    except OSError as error:
        raise UsageError(f"Cannot write {error.filename}: {error.strerror}.") from None
    return files


def _name_of(revision: str, names: Mapping[str, str]) -> str | None:
    """Return the full name of a tag or a branch, or of the highest tag in a range."""
    for name in (revision, _TAGS + revision, f"refs/heads/{revision}"):
        if name in names:
            return name
    tags = (each.removeprefix(_TAGS) for each in names if each.startswith(_TAGS))
    best = semver.highest(revision, tags)
    return best and _TAGS + best


def _names(url: str, what: str, options: Options) -> dict[str, str]:
    """Return the commit behind each of a repository's references."""

    def ask() -> dict[str, str]:
        _git(options, scratch := options.memo.new_folder(), "init", "--bare", "--template=")
        words = "ls-remote", "--", _plain(url)
        listed = contact(url, what, options, lambda: _git(options, scratch, *words, url=url))
        # An annotated tag's second line, with its commit, takes the place of its first.
        lines = re.findall(r"^([0-9a-f]{40,64})\t(HEAD|refs/[^\s^:*]+)", listed, re.MULTILINE)
        return {name: commit for commit, name in lines}

    try:
        return options.memo.once((_names, url), ask)
    except FetchError as shared:
        raise FetchError(what, shared.problem, shared.remedy) from None


def _fetch(url: str, wanted: str, folder: Path, what: str, options: Options) -> Path:
    """Write a commit's files beside their place, and move them there in one step."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as name:
        files, store = Path(name, "files"), Path(name, "git")
        files.mkdir()
        store.mkdir()
        git = functools.partial(_git, options, store)
        fetch = functools.partial(git, "fetch", "--no-tags", "--no-recurse-submodules", url=url)
        git("init", "--bare", "--template=")

        def attempt() -> str:
            try:
                fetch("--depth=1", "--", _plain(url), wanted)
            except CommandError as error:
                # Not every server hands out a single commit, and none by a short name.
                if not re.search("remote ref|unadvertised|not our ref|shallow", error.output):
                    raise
                everything = (f"+refs/{each}/*:refs/{each}/*" for each in ("heads", "tags"))
                fetch("--", _plain(url), *(everything if _COMMIT.fullmatch(wanted) else [wanted]))
                return wanted if _COMMIT.fullmatch(wanted) else "FETCH_HEAD"
            return "FETCH_HEAD"

        fetched = contact(url, what, options, attempt)
        try:
            commit = git("rev-parse", "--verify", f"{fetched}^{{commit}}").strip()
            git(f"--work-tree={files}", "read-tree", "--reset", "-u", commit)
        except CommandError:
            raise failure(url, Trouble.LACKS_IT, what) from None
        try:
            files.rename(folder / commit)
        except OSError:
            if not (folder / commit).is_dir():  # or else another process was quicker
                raise
    return folder / commit


def _git(options: Options, store: Path, *words: str, url: str = "") -> str:
    """Only a command that contacts `url` has the user's configuration, for its logins."""
    own = "-c", f"core.hooksPath={os.devnull}", "-c", "gc.auto=0", "-c", "maintenance.auto=false"
    env = {**_GUARDS, **(_login(url) if url else _NO_CONFIGURATION)}
    command = ["git", f"--git-dir={store}", *own, *words]
    return run(command, timeout=options.settings.timeout, env=env, cwd=store)


def _plain(url: str) -> str:
    """Return the address with no password. SSH needs the user's name."""
    found = _LOGIN.fullmatch(url)
    return found[1] + found[4] if found else re.sub(r"(://[^/:]*):[^/]*@", r"\1@", url)


def _login(url: str) -> dict[str, str]:
    """Return the variables that give Git the login within an address."""
    if not (found := _LOGIN.fullmatch(url)):
        return {}
    login = urllib.parse.unquote_to_bytes(f"{found[2]}:{found[3]}")
    count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    return {
        "GIT_CONFIG_COUNT": str(count + 1),
        f"GIT_CONFIG_KEY_{count}": f"http.{_plain(url)}.extraHeader",
        f"GIT_CONFIG_VALUE_{count}": f"Authorization: Basic {base64.b64encode(login).decode()}",
    }
