"""`--kindpull-keep-failed`."""

import shlex

from kindpull._config.tools import KUBECTL
from kindpull._kube.api import Object
from kindpull._pulls.workspace import Workspace
from kindpull._testing.conditions import is_ready

_INSTRUCTIONS = """\
Kept the sandbox of {test}
Look at it:
  export KUBECONFIG={kubeconfig}
  export PATH={tools}:"$PATH"
  kubectl -n {namespace} get pods{about_a_pod}
Its namespace stays. The next test, `run`, `check` or `up` removes what it has outside that.
Remove the sandbox, or the whole cluster:
  kubectl delete namespace {namespace}
  kindpull down --name {cluster}"""
_ABOUT_A_POD = """
  kubectl -n {namespace} describe pod {pod}
  kindpull explain --name {cluster} -n {namespace} {pod}"""


def keep_sandbox(space: Workspace, test: str) -> str:
    """Return how to look at it, and how to remove it."""
    space.keep()
    cluster = space.cluster
    names = {"namespace": space.namespace, "cluster": cluster.name}
    pod = min(cluster.watch.pods(space.namespace), key=_unready_first, default=None)
    return _INSTRUCTIONS.format(
        test=test,
        kubeconfig=shlex.quote(str(cluster.home.kubeconfig)),
        tools=shlex.quote(str(KUBECTL.path(cluster.settings).parent)),
        about_a_pod=_ABOUT_A_POD.format(pod=pod["metadata"]["name"], **names) if pod else "",
        **names,
    )


def _unready_first(pod: Object) -> tuple[bool, bool, str]:
    return "deletionTimestamp" in pod["metadata"], is_ready(pod), pod["metadata"]["name"]
