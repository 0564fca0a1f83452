"""Prints all that a program may rely on in whichever kindpull is imported, as JSON."""

import argparse
import dataclasses
import enum
import inspect
import json
import re

import kindpull
from kindpull._cli.arguments import build_parser
from kindpull._config import settings
from kindpull._host.errors import Exit
from kindpull._testing import plugin

CONSTRUCTED_BY_TESTS = ("Credentials",)


def flags(parser, command=""):
    """Each option's spellings and behaviour, under its command."""
    found = {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                found |= {f"command {name}": ""} | flags(inner, name)
            continue
        does = f"{type(action).__name__} default={action.default!r} choices={action.choices}"
        takes = "many" if action.nargs in ("+", "*") else action.nargs
        for spelling in action.option_strings or [action.metavar]:
            found[f"flag {command} {spelling}"] = f"{does} takes={takes}"
    return found


def parameters(function, name):
    """One that is added must have a default, so the required ones are listed together."""
    listed = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    required = [p.name for p in listed if p.default is p.empty and "VAR" not in p.kind.name]
    found = {f"call {name}": f"requires {required}"}
    for place, each in enumerate(listed):
        where = f"{each.kind.name} {place}" if "POSITIONAL" in each.kind.name else each.kind.name
        found[f"argument {name}({each.name})"] = f"{where} default={each.default!r}"
    return found


def members(cls):
    name = cls.__name__
    found = {f"base {name} {base.__name__}": "" for base in cls.__mro__[1:]}
    if issubclass(cls, enum.Enum):
        return found | {f"member {name}.{each.name}": each.value for each in cls}
    attributes = [f.name for f in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    if inspect.isfunction(cls.__init__):
        attributes += re.findall(r"self\.(\w+)(?::.*)? = ", source_of(cls.__init__))
    for member, value in (dict.fromkeys(attributes) | dict(vars(cls))).items():
        if not member.startswith("_"):
            found[f"member {name}.{member}"] = ""
            found |= parameters(value, f"{name}.{member}") if inspect.isfunction(value) else {}
    return found | (parameters(cls, name) if name in CONSTRUCTED_BY_TESTS else {})


def source_of(function):
    try:
        return inspect.getsource(function)
    except OSError:  # a dataclass wrote it
        return ""


def surface():
    found = flags(build_parser())
    for name in kindpull.__all__:
        value = getattr(kindpull, name)
        found[f"name {name}"] = ""
        found |= members(value) if inspect.isclass(value) else parameters(value, name)
    found |= {f"fixture {name}": "" for name in plugin.__all__ if not name.startswith("_")}
    found |= {f"exit {each.name}": each.value for each in Exit}
    defaults = vars(settings.Settings())
    return found | {f"setting {name}": repr(defaults[name]) for name in settings._PARSERS}


if __name__ == "__main__":
    print(json.dumps({"file": kindpull.__file__, "surface": surface()}))
