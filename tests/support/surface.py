"""Prints the flags, names and fixtures of whichever kindpull is imported, as a user finds them."""

import builtins
import dataclasses
import enum
import inspect
import json
import re
import subprocess
import sys
import tempfile

import kindpull

CONSTRUCTED_BY_TESTS = ("Credentials",)


def printed(*arguments):
    with tempfile.TemporaryDirectory() as empty:
        command = [sys.executable, "-m", *arguments]
        return subprocess.check_output(command, cwd=empty, text=True)


def flags(*command):
    """Read from --help each spelling of each flag, and whether it takes a value."""
    text, found = printed("kindpull", *command, "--help"), {}
    for usage in re.findall(r"(?m)^  (-\S+(?: \S+)*)", text):
        takes = "a value" if re.search(r"[^,] ", usage) else "no value"
        for spelling in re.findall(r"(?:^|, )(-[\w-]+)", usage):
            found[" ".join(("flag", *command, spelling))] = f"takes {takes}"
    listed = text.partition("\ncommands:\n")[2].partition("\n\n")[0]
    for name in re.findall(r"(?m)^    (\w\S*)", listed):
        found |= {f"command {name}": ""} | flags(*command, name)
    return found


def fixtures():
    text = printed("pytest", "--fixtures", "--color=no")
    sections = re.findall(r"(?s)fixtures defined from kindpull\b.*?\n(.*?)(?=\n-+ |\Z)", text)
    listed = re.findall(r"(?m)^(\w+)(?: \[(\w+) scope\])? -- ", "\n".join(sections))
    return {f"fixture {name}": scope or "function" for name, scope in listed}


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
    public = (b for b in cls.__mro__[1:] if b.__name__ in (*kindpull.__all__, *dir(builtins)))
    found = {f"base {name} {base.__name__}": "" for base in public}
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


def names():
    found = {}
    for name in kindpull.__all__:
        value = getattr(kindpull, name)
        found[f"name {name}"] = ""
        found |= members(value) if inspect.isclass(value) else parameters(value, name)
    return found


def surface():
    return flags() | fixtures() | names()


if __name__ == "__main__":
    print(json.dumps({"file": kindpull.__file__, "surface": surface()}))
