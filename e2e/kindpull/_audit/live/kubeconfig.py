"""Finds the cluster and its credentials in kubeconfig files, as kubectl does."""

import contextlib
import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from kubernetes.client import Configuration
from kubernetes.config import ConfigException, load_kube_config

from kindpull._host.documents import parse
from kindpull._host.errors import InfrastructureError, UsageError, refuse_unknown
from kindpull._host.text import read_text
from kindpull._objects.trees import Tree, mapping, mappings, text

LOG_IN_AGAIN = "Log in again, so that `kubectl get namespaces` works."
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")


@dataclass(frozen=True)
class Connection:
    configuration: Configuration
    context: str
    namespace: str

    @property
    def server(self) -> str:
        return re.sub(r"//[^/]*@", "//", self.configuration.host)


def connect(kubeconfig: str, context: str) -> Connection:
    """Load a context. The first file's current-context wins, as in kubectl."""
    files = {path: config for path in _kubeconfig_paths(kubeconfig) if (config := _load(path))}
    contexts = {
        text(each, "name"): mapping(each, "context")
        for config in reversed(files.values())
        for each in mappings(config, "contexts")
    }
    name = context or next(filter(None, (text(c, "current-context") for c in files.values())), "")
    if not (name and contexts):
        raise UsageError(
            "No kubeconfig names a cluster to audit.",
            "Give one with --kubeconfig or --context, or a dump with --from.",
        )
    refuse_unknown([name], contexts, "The kubeconfig", "context")
    configuration = Configuration()
    try:
        with _exec_plugin_errors():
            joined = os.pathsep.join(map(str, files))
            load_kube_config(joined, name, configuration, persist_config=False)
    except (ConfigException, OSError) as error:
        raise UsageError(f"The context {name} cannot be used: {_redacted(error)}") from None
    except (TypeError, ValueError, KeyError, AttributeError):  # its text may quote a key
        raise UsageError(f"The context {name} cannot be read from the kubeconfig.") from None
    clusters = [each for config in files.values() for each in mappings(config, "clusters")]
    own = next(
        mapping(c, "cluster") for c in clusters if c.get("name") == contexts[name]["cluster"]
    )
    if not text(own, "server"):  # the library would try localhost
        raise UsageError(f"The cluster of the context {name} has no server.")
    if _LOOPBACK.fullmatch(urlsplit(configuration.host).hostname or ""):
        configuration.proxy = text(own, "proxy-url") or None
    return Connection(configuration, name, text(contexts[name], "namespace") or "default")


def _kubeconfig_paths(given: str) -> list[Path]:
    listed = (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    usual = (Path(os.path.expanduser(each)) for each in filter(None, listed))  # noqa: PTH111
    return [Path(given)] if given else [each for each in usual if os.access(each, os.F_OK)]


def _load(path: Path) -> Tree:
    """Parse a kubeconfig here, because the client library's errors would quote its secrets."""
    return mapping([each.data for each in parse(read_text(path), str(path))], 0)


def _redacted(error: Exception) -> str:
    """Return the client library's error, without the kubeconfig entry that it quotes."""
    return re.sub(r"(?s)\{.*", "one of its entries", str(error))


@contextlib.contextmanager
def _exec_plugin_errors() -> Iterator[None]:
    """Raise the failure of an exec plugin, which the client library only logs."""
    failures: list[str] = []
    handler = logging.Handler(logging.ERROR)
    handler.emit = lambda record: failures.append(record.getMessage())  # type: ignore[method-assign]
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
    if failures:
        raise InfrastructureError(
            f"The kubeconfig's login plugin failed: {failures[0]}", LOG_IN_AGAIN
        )
