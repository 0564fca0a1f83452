"""Go's template syntax, as a tree. Helm has accepted a template before it is read here."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

STRING = r""""(?:\\.|[^"\\])*"|`[^`]*`|'(?:\\.|[^'\\])'"""
CODE = rf"(?:{STRING}|(?!\s-\}}\}}|\}}\}}).)*+"
ACTION = re.compile(rf"\{{\{{(-\s)?(?:\s*/\*.*?\*/|({CODE}))(\s-)?\}}\}}", re.DOTALL)
_TOKEN = re.compile(rf"{STRING}|\)[.\w]*|:=|[-\w.$]+|\S", re.DOTALL)


@dataclass(frozen=True)
class Text:
    content: str
    """Without the space that its neighbours trim."""
    span: range


@dataclass(frozen=True)
class Pipeline:
    commands: Sequence[Sequence["str | Pipeline"]]
    fields: str = ""
    """What follows its closing parenthesis."""


@dataclass(frozen=True)
class Action:
    pipeline: Pipeline
    span: range
    variables: Sequence[str] = ()
    declares: bool = False
    """With `:=`. Otherwise its variables are those of an outer scope."""


@dataclass(frozen=True)
class Block:
    keyword: str
    """`if`, `with` or `range`."""
    header: Action
    body: Sequence["Node"]
    otherwise: Sequence["Node"]
    span: range


Node = Text | Action | Block


@dataclass(frozen=True)
class Template:
    body: Sequence[Node]
    definitions: Mapping[str, Block]


@functools.lru_cache(maxsize=2**10)
def parse_template(source: str) -> Template:
    parser = _Parser(source)
    return Template(parser.nodes(), parser.definitions)


class _Parser:
    def __init__(self, source: str) -> None:
        self.definitions: dict[str, Block] = {}
        self._pieces = _pieces(source)
        self._closing: tuple[list[str], range] = ["end"], range(len(source), len(source))

    def nodes(self) -> list[Node]:
        """Up to the next `else` or `end`."""
        found: list[Node] = []
        for piece in self._pieces:
            if isinstance(piece, Text):
                found.append(piece)
                continue
            (keyword, *rest), span = piece
            if keyword in ("else", "end"):
                self._closing = piece
                break
            if keyword in ("define", "block"):
                self.definitions[rest[0][1:-1]] = self._block(keyword, rest, span)
                found += [_action(["template", *rest], span)] * (keyword == "block")
            elif keyword in ("if", "with", "range"):
                found.append(self._block(keyword, rest, span))
            else:
                found.append(_action(*piece))
        return found

    def _block(self, keyword: str, header: list[str], span: range) -> Block:
        body, otherwise = self.nodes(), list[Node]()
        match self._closing:
            case ["else", chained, *rest], where:
                otherwise = [self._block(chained, rest, where)]
            case ["else"], _:
                otherwise = self.nodes()
        whole = range(span.start, self._closing[1].stop)
        return Block(keyword, _action(header, span), body, otherwise, whole)


def _pieces(source: str) -> Iterator[Text | tuple[list[str], range]]:
    position, is_trimmed = 0, False
    for action in ACTION.finditer(source):
        between = source[position : action.start()]
        between = between.lstrip() if is_trimmed else between
        yield Text(between.rstrip() if action[1] else between, range(position, action.start()))
        if tokens := _TOKEN.findall(action[2] or ""):
            yield tokens, range(*action.span())
        position, is_trimmed = action.end(), bool(action[3])
    yield Text(source[position:], range(position, len(source)))


def _action(tokens: list[str], span: range) -> Action:
    place = next((n for n, token in enumerate(tokens[:4]) if token in (":=", "=")), -1)
    variables = tokens[: max(place, 0) : 2]
    return Action(_pipeline(iter(tokens[place + 1 :])), span, variables, ":=" in tokens[:4])


def _pipeline(tokens: Iterator[str]) -> Pipeline:
    commands: list[list[str | Pipeline]] = [[]]
    for token in tokens:
        if token.startswith(")"):
            return Pipeline(commands, token[1:])
        if token == "|":
            commands.append([])
        else:
            commands[-1].append(_pipeline(tokens) if token == "(" else token)
    return Pipeline(commands)
