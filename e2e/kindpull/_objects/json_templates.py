"""What can be told of a Docker configuration from its Go template, without the values."""

import json
import re

from kindpull._objects.pull_secrets import docker_config
from kindpull._objects.trees import mapping

_QUOTED = r""""(?:\\.|[^"\\])*"|`[^`]*`|'(?:\\.|[^'\\])'"""
_ACTION = re.compile(
    rf"\{{\{{(?P<left>-\s)?\s*(?P<code>/\*.*?\*/|(?:{_QUOTED}|(?!\s-\}}\}}|\}}\}}).)*+)"
    r"(?P<right>\s-)?\}\}|\$\{[^}]*\}",
    re.DOTALL,
)
"""An action, or a variable that a deployer is yet to replace."""
_CONTROL_FLOW = re.compile(r"(if|else|end|range|with|define|block|template)\b")
_PRINTS_NOTHING = re.compile(r"/\*|\$\w*\s*:?=")
_ENDS_OUTSIDE_STRINGS = re.compile(r'(?:[^"]|"(?:\\.|[^"\\])*+")*+', re.DOTALL)
_SOME_TEXT = "bbbb?"
"""It is valid anywhere in a JSON string, even as the rest of an escape."""


def is_never_json(template: str) -> bool:
    """Tell whether no values make it a JSON object. Only actions within strings leave no doubt."""
    sample, is_certain = _sample(template)
    return is_certain and not is_json_object(sample)


def registries_in(template: str) -> list[str]:
    """Return the registries that it has logins for, if it spells them all out."""
    sample, _ = _sample(template)
    auths = mapping(json.loads(sample), "auths") if is_json_object(sample) else {}
    return [] if any(_SOME_TEXT in each for each in auths) else list(auths)


def is_json_object(content: str) -> bool:
    try:
        docker_config(content)
    except ValueError:
        return False
    return True


def _sample(template: str) -> tuple[str, bool]:
    """Return a text that it might print, and whether every other has the same structure."""
    sample, is_certain, position, is_trimmed = "", True, 0, False
    for action in _ACTION.finditer(template):
        before, code = template[position : action.start()], action["code"] or ""
        before = before.lstrip() if is_trimmed else before
        sample += before.rstrip() if action["left"] else before
        position, is_trimmed = action.end(), bool(action["right"])
        if _CONTROL_FLOW.match(code):
            return "", False
        if not _PRINTS_NOTHING.match(code):
            is_a_value = bool(_ENDS_OUTSIDE_STRINGS.fullmatch(sample))
            sample += "null" if is_a_value else _SOME_TEXT
            is_certain &= not is_a_value
    rest = template[position:]
    return sample + (rest.lstrip() if is_trimmed else rest), is_certain
