"""How an option is declared, and how its value is found on the command line and in files.

An option is one field of a dataclass. Its flag, its variable, its TOML key and its place in the
reproduce line all follow from that declaration.
"""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any

from kindpull._host.errors import UsageError, blaming


class Scope(Enum):
    """Where a project's file may set an option."""

    NOWHERE = auto()
    TOP = auto()
    TOP_OR_RELEASE = auto()
    RELEASE = auto()


class Repeat(Enum):
    """What it means that an option is given more than once."""

    NEVER = auto()
    ADDS_UP = auto()
    """The values of every layer count."""
    WITHIN_A_LAYER = auto()
    """The values of the highest layer count."""


@dataclass(frozen=True)
class Option:
    key: str
    """The TOML key. The flag is the same word after two dashes."""
    metavar: str = ""
    """What `--help` calls its value. An option with none is a switch."""
    help: str = ""
    """An option with none has no flag."""
    parse: Callable[[Any], Any] = str
    """Turns one typed value into the field's. For a repeated option it may return a list."""
    short: str = ""
    group: str = ""
    repeat: Repeat = Repeat.NEVER
    scope: Scope = Scope.TOP_OR_RELEASE
    from_toml: Callable[[Any, Path], Sequence[Any]] | None = None
    """Spells a TOML value as it would be typed. It is given the folder of the file."""
    show: Callable[[str, Any], Iterable[str]] | None = lambda typed, _: [typed]
    """Spells a typed value for the reproduce line. It is given all the options too."""
    commands: Mapping[str, str] = field(default_factory=dict)
    """The commands that have a setting's flag, each with a help of its own if it needs one."""
    takes_several_words: bool = False
    is_for_charts: bool = False

    @property
    def flag(self) -> str:
        return f"--{self.key}"

    @property
    def variable(self) -> str:
        return f"KINDPULL_{self.key.upper().replace('-', '_')}"


@dataclass(frozen=True)
class Layer:
    """One place that sets options: the command line, the environment or a table of a file."""

    values: Mapping[str, Any]
    origin: Callable[[Option], str]
    """Names the place for an error message."""
    folder: Path | None = None
    """The folder of the file, if this is a table."""

    def typed(self, option: Option) -> Sequence[Any]:
        """Return the option's values in this layer, spelt as on the command line."""
        if (value := self.values.get(option.key)) is None:
            return []
        if self.folder is None:
            return [str(each) for each in (value if isinstance(value, list) else [value])]
        return option.from_toml(value, self.folder) if option.from_toml else _texts(option, value)


def declare(default: Any, *options: Option) -> Any:
    """Return a dataclass field that these options fill, in this order within each layer."""
    return field(default=default, metadata={"options": options})


def declared(holder: Any) -> Iterator[Option]:
    return (each for one in dataclasses.fields(holder) for each in one.metadata.get("options", ()))


def command_line(flags: Mapping[str, Any], spelling: Mapping[str, str] | None = None) -> Layer:
    """`flags` is keyed as argparse keys them. `spelling` names those that have another flag."""
    values = {name.replace("_", "-"): value for name, value in flags.items()}
    return Layer(values, lambda option: (spelling or {}).get(option.key, option.flag))


def environment(holder: type) -> Layer:
    values = {each.key: os.environ.get(each.variable) or None for each in declared(holder)}
    return Layer(values, lambda option: option.variable)


def resolve(holder: type, layers: Sequence[Layer]) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the value and the origin of each field that a layer sets. The last layer wins."""
    values: dict[str, Any] = {}
    origins: dict[str, str] = {}
    for one in dataclasses.fields(holder):
        options: Sequence[Option] = one.metadata.get("options", ())
        given = [(at, o) for at in layers for o in options if at.values.get(o.key) is not None]
        for layer, option in given if given and _adds_up(options) else given[-1:]:
            origins[one.name] = layer.origin(option)
            with blaming(origins[one.name]):
                parsed = [option.parse(each) for each in layer.typed(option)]
            if option.repeat is Repeat.NEVER:
                values[one.name] = parsed[-1]
            else:
                flat = (i for each in parsed for i in (each if isinstance(each, list) else [each]))
                values[one.name] = (*values.get(one.name, ()), *flat)
    return values, origins


def strings_in(value: Any) -> list[str]:
    """Accept one string in place of a list of them."""
    items = [value] if isinstance(value, str) else value
    if not (isinstance(items, list) and all(isinstance(each, str) for each in items)):
        raise UsageError("it must be a list of strings.")
    return items


def _adds_up(options: Sequence[Option]) -> bool:
    return options[0].repeat is Repeat.ADDS_UP


def _texts(option: Option, value: Any) -> list[str]:
    if option.repeat is not Repeat.NEVER:
        return strings_in(value)
    if not isinstance(value, str if option.metavar else bool):
        raise UsageError(f"it must be {'a string' if option.metavar else 'true or false'}.")
    return [str(value)]
