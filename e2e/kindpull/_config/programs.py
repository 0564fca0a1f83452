"""Keeps a project's file from choosing what runs. It may come from a stranger's pull request."""

from kindpull._config.option import declared
from kindpull._config.parsers import absolute_path
from kindpull._config.project_files import ProjectFile
from kindpull._config.settings import Settings
from kindpull._host.errors import UsageError
from kindpull._host.git import is_ignored

_TOOLS = [each for each in declared(Settings) if not each.commands]
_PROGRAMS = [*_TOOLS, *(each for each in declared(Settings) if each.key == "node-binaries")]


def refuse_own_programs(file: ProjectFile) -> None:
    """A tool must go by its own name, and one within the project must be ignored by Git."""
    for option in (each for each in _PROGRAMS if isinstance(file.table.get(each.key), str)):
        program, project = absolute_path(file.table[option.key]), file.path.parent.resolve()
        is_misnamed = option in _TOOLS and option.key not in program.name and program.exists()
        own = [p for p in (program, program.resolve()) if p.is_relative_to(project) and p.exists()]
        if is_misnamed or not all(is_ignored(each, project) for each in own):
            why = f"is not named {option.key}" if is_misnamed else "Git does not ignore"
            raise UsageError(
                f"{option.key} in {file.path} names a program that {why}, so it could be "
                "anyone's code.",
                f"If you trust it, name it in {option.variable} instead.",
            )
