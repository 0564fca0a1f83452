"""The variables of Argo CD's build environment. None comes from this process."""

import os
import re
from collections.abc import Callable

from kindpull._host.commands import CommandError, run
from kindpull._objects.resources import Resource
from kindpull._objects.trees import Tree, text
from kindpull._sources.argocd_files import Folder
from kindpull._sources.source import NotFollowed

Expand = Callable[[str], str]

_VARIABLE = re.compile(r"\$(?:\{([^}]*)\}|([-*#$@!?0-9]|\w+))", re.ASCII)
_REVISIONS = {
    "ARGOCD_APP_REVISION": None,
    "ARGOCD_APP_REVISION_SHORT": 7,
    "ARGOCD_APP_REVISION_SHORT_8": 8,
}


def expanded(application: Resource, source: Tree, folder: Folder, written: str) -> str:
    """`$$` gives a dollar sign, and a variable that Argo CD does not set gives nothing."""
    known = {
        "$": "$",
        "ARGOCD_APP_NAME": application.name,
        "ARGOCD_APP_NAMESPACE": text(application.body, "spec", "destination", "namespace"),
        "ARGOCD_APP_PROJECT_NAME": text(application.body, "spec", "project"),
        "ARGOCD_APP_SOURCE_REPO_URL": text(source, "repoURL"),
        "ARGOCD_APP_SOURCE_PATH": text(source, "path"),
        "ARGOCD_APP_SOURCE_TARGET_REVISION": text(source, "targetRevision"),
    }

    def value(found: re.Match[str]) -> str:
        if (name := found[1] or found[2] or "") in _REVISIONS:
            return _revision(source, folder)[: _REVISIONS[name]]
        return known.get(name, "")

    return _VARIABLE.sub(value, written)


def _revision(source: Tree, folder: Folder) -> str:
    exact = r"v?\d+\.\d+\.\d+\S*" if source.get("chart") else r"[0-9a-f]{40}"
    if re.fullmatch(exact, named := text(source, "targetRevision")):
        return named
    if re.fullmatch(r"[0-9a-f]{40}", folder.root.name):  # it was fetched
        return folder.root.name
    try:
        git = f"--git-dir={os.path.realpath(folder.root / '.git')}"
        return run(["git", git, "rev-parse", "--verify", "HEAD"], timeout=30).strip()
    except CommandError:
        raise NotFollowed("it uses ARGOCD_APP_REVISION, and its commit is not known") from None
