"""Runs helmfile in a scratch folder. It is given no file, variable or address of the user's."""

import base64
import contextlib
import glob
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from kindpull._charts.quoting import kustomizes_words
from kindpull._config.options import Options
from kindpull._config.tools import HELM, HELMFILE
from kindpull._host.commands import CommandError, run
from kindpull._host.errors import UsageError
from kindpull._host.text import check_size, read_text
from kindpull._objects.trees import Tree, last_key, mapping, strings
from kindpull._sources import helmfile_templates as templates
from kindpull._sources.helmfile_yaml import load
from kindpull._sources.source import NotFollowed

_MOST_QUESTIONS = 200
_REMOTE = re.compile(r"://|::")
_THE_RUNNERS = re.compile(r"\.git|\.env(rc|\..*)?")
_A_KEY = "{{/*\nkindpull: helmfile wants to see a key in each file.\n*/}}"


class NotInEnvironment(Exception):
    """helmfile passes over a file that does not list the environment."""


class Runner:
    """Each folder of the user's has one here, with the helpers that its templates may include."""

    def __init__(self, scratch: Path, options: Options, environment: str) -> None:
        self.scratch, self.options, self.environment = scratch, options, environment
        self.templates: dict[str, str] = {}
        """The templates of the next build, each with the name of its file."""
        self._folders: list[Path] = []
        self._answers: list[dict[str, str]] = []
        self._labels: dict[str, str] = {}

    def path(self, folder: Path, name: str) -> Path:
        """Return a path that a helmfile names, if it may be read."""
        if _REMOTE.search(name):
            raise NotFollowed("it needs a remote helmfile or values file")
        if templates.WITHHELD in name or name.startswith("ref+"):
            raise NotFollowed("one of its paths comes from something that kindpull withholds")
        if "\0" in name:
            raise UsageError("A path in a helmfile holds a NUL character.")
        found = self.options.fence.require(Path(os.path.normpath(folder / name)))
        real = Path(os.path.relpath(os.path.realpath(found)))
        if any(map(_THE_RUNNERS.fullmatch, real.parts)):
            raise NotFollowed(f"it reads {found}, which may hold the runner's variables")
        return found

    def matches(self, folder: Path, pattern: str) -> list[Path]:
        self.path(folder, pattern)
        names = glob.glob(pattern, root_dir=folder, include_hidden=True)  # noqa: PTH207 (for `..`)
        return [self.path(folder, each) for each in sorted(names)]

    def guarded(self, template: str, folder: Path, label: str) -> str:
        self.templates[template] = label
        number = self._number(folder)
        for name, argument in templates.literal_calls(template):
            with contextlib.suppress(UsageError, NotFollowed, OSError):  # it may not be reached
                self._answer(base64.b64encode(f"{number} {name} {argument}".encode()).decode())
        return templates.guarded(template, label)

    def name_for(self, file: Path, suffix: str = ".yaml") -> Path:
        """Return a new name, which helmfile's errors will give as this file's."""
        folder = self.scratch / str(self._number(file.parent))
        staged = folder / f"staged-{len(self._labels)}{suffix}"
        self._labels[staged.name] = str(file)
        return staged

    def stage(self, file: Path, content: str, suffix: str = ".yaml") -> str:
        (staged := self.name_for(file, suffix)).write_text(content, encoding="utf-8")
        return str(staged)

    def stage_parts(self, file: Path, parts: Sequence[str]) -> str:
        return self.stage(file, _A_KEY + "\n---\n".join(parts), ".yaml.gotmpl")

    def printed(self, staged: str, flags: Sequence[str], label: str) -> str:
        """Return what the `printing` template in a staged helmfile renders to."""
        try:
            self._run(staged, flags)
        except CommandError as error:
            if found := templates.PRINTED.search(error.output):
                return decoded(found[1])
            raise self._failure(error, label) from None
        raise NotInEnvironment

    def build(self, staged: str, flags: Sequence[str], label: str) -> Tree:
        try:
            built = load(self._run(staged, flags), f"What {label} builds")
        except CommandError as error:
            raise self._failure(error, label) from None
        if not built:
            raise NotInEnvironment
        self._refuse_computing_with_withheld(mapping(built[0], "renderedvalues"))
        return built[0]

    def _refuse_computing_with_withheld(self, values: Tree) -> None:
        keys = {last_key(path) for path, value in strings(values) if templates.WITHHELD in value}
        words = [word for key in keys for word in (f".{key}", f'"{key}"')]
        for template, label in self.templates.items() if words else ():
            if word := templates.worked_on(template, words):
                raise NotFollowed(f"{label} computes with {word}, whose value kindpull withholds")

    def _run(self, staged: str, flags: Sequence[str]) -> str:
        settings = self.options.settings
        command: list[str | Path] = [
            HELMFILE.path(settings).absolute(),
            *("build", "--allow-no-matching-release"),
            f"--helm-binary={HELM.path(settings).absolute()}",  # it is asked for its version
            "--chart=none",  # or else `build` pulls OCI charts, and runs kustomize with plugins
            *(f"--environment={self.environment}", f"--file={staged}", *flags),
        ]
        env: dict[str, str | None] = dict.fromkeys(os.environ)
        env |= dict.fromkeys(("HOME", "TMPDIR", "PATH"), str(self.scratch))
        env |= {"KUBECONFIG": os.devnull, "GOGC": "400", "HELMFILE_UPGRADE_NOTICE_DISABLED": "true"}
        env |= {"HELMFILE_DISABLE_INSECURE_FEATURES": "true"}
        for _ in range(_MOST_QUESTIONS):
            for number, answers in enumerate(self._answers):
                own = self.scratch / str(number) / "_kindpull.tpl"
                own.write_text(templates.helpers(number, answers), encoding="utf-8")
            try:
                timeout = max(settings.timeout, 60)
                built = run(command, timeout=timeout, env=env, cwd=self.scratch, redact=str)
            except CommandError as error:
                if not (question := templates.QUESTION.search(error.output)):
                    raise
                self._answer(question[1])
            else:
                check_size(len(built), "What a helmfile builds")
                return built
        raise NotFollowed(f"its templates read over {_MOST_QUESTIONS} files")

    def _number(self, folder: Path) -> int:
        if folder not in self._folders:
            helpers = {each: read_text(each) for each in self.matches(folder, "_*.tpl")}
            (own := self.scratch / str(len(self._folders))).mkdir()
            self._folders.append(folder)
            self._answers.append({})
            for place, (file, content) in enumerate(helpers.items()):
                safe = self.guarded(content, folder, str(file))
                (own / f"_{place:04}.tpl").write_text(safe, encoding="utf-8")
        return self._folders.index(folder)

    def _answer(self, question: str) -> None:
        asked = re.fullmatch(r"([0-9]{1,6}) (\w+) (.*)", decoded(question), re.DOTALL)
        if not asked or int(asked[1]) >= len(self._folders):
            raise UsageError("A template of a helmfile calls what is kindpull's own.")
        folder, answers = self._folders[int(asked[1])], self._answers[int(asked[1])]
        if asked[2] == "tpl":
            answers[question] = self.guarded(asked[3], folder, "a text for tpl")
        else:
            answers[question] = json.dumps(_result(asked[2], asked[3], self.path(folder, asked[3])))

    def _failure(self, error: CommandError, label: str) -> UsageError | NotFollowed:
        """helmfile quotes whole templates and documents, so only the innermost cause is kept."""
        said = error.output.partition("\n\nOffending YAML")[0].partition(", offending yaml")[0]
        said = " ".join(said.rpartition(">: ")[2].split()).rpartition("stringTemplate:")[2]
        if templates.WITHHELD in said or f"`{templates.WITHHELD[:7]}...`" in said:
            return NotFollowed(f"{label} does not build without what kindpull withholds")
        said = re.sub(r"^in \S+: (failed to read \S+: )*| in \"[^\"]*\"$", "", said)
        said = re.sub(
            r"[^\s\"\[]*(staged-\d+[.a-z]*(?<!\.part\.))",
            lambda found: self._labels.get(found[1], label),
            said,
        )
        said = kustomizes_words(said.replace(str(self.scratch), "."))[:500]
        return UsageError(
            f"{label} does not build in the environment {self.environment}. "
            f"helmfile says: {said or error.problem}",
            "If it needs flags or plugins, pipe `helmfile template` into `kindpull check -`.",
        )


def decoded(content: str) -> str:
    try:
        return base64.b64decode(content).decode(errors="replace")
    except ValueError:
        raise UsageError("A template of a helmfile calls what is kindpull's own.") from None


def _result(function: str, name: str, path: Path) -> object:
    if function == "readFile":
        return read_text(path)
    if function in ("isFile", "isDir"):
        return path.is_file() if function == "isFile" else path.is_dir()
    entries = sorted(path.iterdir())
    if function == "readDir":
        return [str(Path(name, each.name)) for each in entries if not each.is_dir()]
    return [{"Name": each.name, "IsDir": each.is_dir()} for each in entries]
