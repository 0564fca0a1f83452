"""A chart repository, an OCI registry and a Git server on loopback, behind one port."""

import base64
import contextlib
import http.client
import http.server
import os
import re
import subprocess
import threading

from kindpull._charts.chart_files import packed
from kindpull._config.settings import Settings
from kindpull._config.tools import HELM
from kindpull._host import packages
from support.objects import template, write_files

USER, PASSWORD = "reader", "s3cret-Passw0rd"
LOGIN = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
NO_CONFIGURATION = dict.fromkeys(("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"), os.devnull)


def chart_files(name, version, *dependencies, **more):
    """Its Deployment has the chart's name, which is its alias if it has one."""
    listed = "".join(f"\n  - {{{each}}}" for each in dependencies)
    described = f"apiVersion: v2\nname: {name}\nversion: {version}\ndependencies:{listed}\n"
    return {"Chart.yaml": described, "templates/a.yaml": template("{{ .Chart.Name }}"), **more}


def write_archive(file, files):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(packed({name: content.encode() for name, content in files.items()}))
    return file


def git(folder, *words):
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words]
    env = os.environ | NO_CONFIGURATION
    return subprocess.check_output(command, cwd=folder, env=env, text=True).strip()


def publish(root, registry_port):
    """`web` has four versions in each repository, and `db` has one."""
    helm, env = HELM.path(Settings()), os.environ | {"HELM_CONFIG_HOME": str(root / "helm")}
    env |= {"DOCKER_CONFIG": str(root / "docker")}
    repository = root / "git/web.git"
    repository.mkdir(parents=True)
    git(repository, "init", "--quiet", "--initial-branch=main")
    write_archive(root / "charts/db-1.0.0.tgz", chart_files("db", "1.0.0"))
    for version in ("1.0.0", "1.2.0", "1.3.0-rc.1", "2.0.0"):
        files = chart_files("web", version)
        archive = write_archive(root / f"charts/web-{version}.tgz", files)
        push = [helm, "push", "--plain-http", archive, f"oci://127.0.0.1:{registry_port}/charts"]
        subprocess.run(push, env=env, check=True, capture_output=True)
        write_files(repository / "web", files)
        write_files(repository, {".gitattributes": "* filter=mine export-ignore"})
        git(repository, "add", ".")
        git(repository, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
        git(repository, "commit", "--quiet", f"--message={version}")
        git(repository, "tag", "--message=release", f"v{version}")
    git(repository, "branch", "old", "v1.0.0")
    subprocess.run([helm, "repo", "index", root / "charts"], env=env, check=True)


@contextlib.contextmanager
def registry():
    """Yield the port of go-containerregistry's registry."""
    crane = packages.install(["crane"], "0.21.6") / "crane"
    command = [crane, "registry", "serve", "--address=127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = int(re.search(r"port (\d+)", process.stderr.readline())[1])
            threading.Thread(target=process.stderr.read, daemon=True).start()
            yield port
        finally:
            process.terminate()


class Server(http.server.ThreadingHTTPServer):
    """Its `mood` is open, login, failing, down or slow."""

    def __init__(self, root, registry_port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root, self.registry_port = root, registry_port
        self.mood, self.connections, self.requests = "open", 0, []
        self.closing = threading.Event()
        self.host = f"127.0.0.1:{self.server_port}"
        self.http, self.oci = f"http://{self.host}/charts", f"oci://{self.host}/charts"
        self.git = f"http://{self.host}/git/web.git"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    def handle(self):
        self.server.connections += 1
        if self.server.mood == "slow":
            self.server.closing.wait()
        elif self.server.mood == "down":
            self.connection.recv(2**16)
        elif self.connection.recv(1, 2) == b"\x16":  # TLS, which Go's servers answer like this
            self.connection.recv(2**16)
            self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")
        else:
            super().handle()

    def log_message(self, *_):
        pass

    def _answer(self):
        self.server.requests.append(self.path)
        is_known = self.headers["Authorization"] == f"Basic {LOGIN}"
        if self.server.mood == "failing":
            answer = 503, [], b""
        elif self.server.mood == "login" and not is_known:
            answer = 401, [("WWW-Authenticate", 'Basic realm="charts"')], b""
        else:
            parts = {"v2": self._registry, "git": self._git}
            answer = parts.get(self.path.split("/")[1], self._file)()
        self.send_response(answer[0])
        for header in answer[1]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(answer[2])

    do_GET = do_HEAD = do_POST = _answer

    def _file(self):
        file = self.server.root / self.path.lstrip("/")
        return (200, [], file.read_bytes()) if file.is_file() else (404, [], b"")

    def _registry(self):
        behind = http.client.HTTPConnection("127.0.0.1", self.server.registry_port)
        with contextlib.closing(behind):
            behind.request(self.command, self.path, headers=dict(self.headers))
            response = behind.getresponse()
            return response.status, response.getheaders(), response.read()

    def _git(self):
        path, _, query = self.path.partition("?")
        env = {"GIT_PROJECT_ROOT": str(self.server.root), "GIT_HTTP_EXPORT_ALL": "1"}
        env |= {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command}
        env |= {"CONTENT_TYPE": self.headers["Content-Type"] or "", "PATH": os.environ["PATH"]}
        env |= {"GIT_PROTOCOL": self.headers["Git-Protocol"] or ""}
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        ran = subprocess.run(
            ["git", "http-backend"], input=sent, env=env, capture_output=True, check=False
        )
        head, _, body = ran.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return int(headers.pop("Status", "200")[:3]), headers.items(), body
