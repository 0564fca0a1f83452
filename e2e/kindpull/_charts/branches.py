"""Walks every branch of a template, taken or not, to find the conditions above each workload.

This only guides the search for switches. Helm has the last word on what is rendered.
"""

import contextlib
import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from kindpull._charts.chart import Chart, Part
from kindpull._charts.go_template import Action, Block, Node, Pipeline, Text, parse_template
from kindpull._charts.terms import UNKNOWN, Term, all_of, call, negated, printed
from kindpull._charts.workload_sites import Sites
from kindpull._objects.trees import Tree, mapping, merged

_BUILT_IN_OBJECTS = ("Release", "Chart", "Capabilities", "Files", "Template", "Subcharts")
_CONSTANTS = {"true": True, "false": False, "nil": None}
_MOST_STEPS = 200_000


@dataclass(frozen=True)
class Branch:
    """One way for a template to write a workload."""

    template: str
    calls: tuple[int, ...]
    """The offset of each call that leads to it, and last its own."""
    entries: tuple[str | int | None, ...]
    """Its key in each `range` around it. None stands for one that is empty or unknown."""
    kind: str
    conditions: tuple[Term, ...] = field(compare=False)

    @property
    def is_taken(self) -> bool | None:
        return all_of(self.conditions).truth

    def stands_for(self, other: "Branch") -> bool:
        """Whether that is this one, under other values."""
        pairs = zip(self.entries, other.entries, strict=False)
        is_here = (self.template, self.calls) == (other.template, other.calls)
        return is_here and all(own in (None, others) for own, others in pairs)


def branches(chart: Chart, sites: Sites, template: str, values: Tree) -> list[Branch]:
    """`values` include the chart's defaults."""
    parts = [part for part in chart.parts if template.startswith(part.label)]
    own = mapping(values, *parts[-1].scope)
    own = own | {"global": merged(mapping(own, "global"), mapping(values, "global"))}
    root = Term(
        dict.fromkeys(_BUILT_IN_OBJECTS, Term()) | {"Values": Term(own, path=parts[-1].scope)}
    )
    walk = _Walk(sites, template, [_is_enabled(part, Term(values, path=())) for part in parts])
    with contextlib.suppress(_TooLong, RecursionError):
        walk.nodes(parse_template(chart.templates[template]).body, walk.frame(template, root), root)
    return walk.found


def _is_enabled(part: Part, values: Term) -> Term:
    """A subchart's first condition that is set decides. Failing that, any of its tags will do."""
    conditions, tags = ([values.at(*key) for key in keys] for keys in (part.conditions, part.tags))
    for each in conditions:
        if isinstance(each.value, bool):
            return each
    return call("or", [each for each in tags if isinstance(each.value, bool)] or [Term(True)])


class _TooLong(Exception):
    pass


@dataclass
class _Frame:
    """A template, or one call of a helper."""

    file: str
    depth: int
    """How many conditions stood above its start."""
    variables: ChainMap[str, tuple[Term, int]]
    """Each with the number of conditions above its declaration."""
    output: list[Term] | None = None
    """What it prints, if its caller wants that."""


class _Walk:
    def __init__(self, sites: Sites, template: str, conditions: list[Term]) -> None:
        self.found: list[Branch] = []
        self._sites, self._template, self._conditions = sites, template, conditions
        self._calls: list[tuple[str, int]] = []
        self._rounds: list[tuple[str | int | None, int, list[Term]]] = []
        """For each `range`: the key, the conditions above it, and that nothing has skipped it."""
        self._steps = 0

    def frame(self, file: str, dot: Term) -> _Frame:
        depth = len(self._conditions)
        return _Frame(file, depth, ChainMap({"$": (dot, depth)}))

    def nodes(self, nodes: Sequence[Node], frame: _Frame, dot: Term) -> None:
        self._steps += len(nodes)
        if self._steps > _MOST_STEPS:
            raise _TooLong
        for node in nodes:
            if isinstance(node, Text):
                self._print(Term(node.content), frame)
                self._note_sites(node, frame)
            elif isinstance(node, Action) and node.variables:
                self._bind(node, [self._pipeline(node.pipeline, frame, dot, node)], frame)
            elif frame.output is None and not self._sites.matters(frame.file, node.span):
                continue
            elif isinstance(node, Action):
                self._print(self._pipeline(node.pipeline, frame, dot, node), frame)
                self._note_sites(node, frame)
            else:
                self._block(node, frame, dot)

    def _block(self, block: Block, frame: _Frame, dot: Term) -> None:
        subject = self._pipeline(block.header.pipeline, frame, dot, block.header)
        if block.keyword != "range":
            with self._under(subject, frame):
                self._bind(block.header, [subject], frame)
                self.nodes(block.body, frame, subject if block.keyword == "with" else dot)
        else:
            rounds: list[tuple[str | int | None, Term]] = [*subject.items()] or [(None, Term())]
            for key, item in rounds:
                with self._under(subject, frame):
                    self._rounds.append((key, len(self._conditions), []))
                    self._bind(block.header, [Term(UNKNOWN if key is None else key), item], frame)
                    self.nodes(block.body, frame, item)
                    self._rounds.pop()
        with self._under(negated(subject), frame):
            self.nodes(block.otherwise, frame, dot)

    @contextlib.contextmanager
    def _under(self, condition: Term, frame: _Frame) -> Iterator[None]:
        self._conditions.append(condition)
        frame.variables = frame.variables.new_child()
        yield
        frame.variables = frame.variables.parents
        self._conditions.pop()

    def _note_sites(self, node: Text | Action, frame: _Frame) -> None:
        for offset, kind in self._sites.kinds_in(frame.file).items():
            if offset in node.span:
                calls = (*(at for _, at in self._calls), offset)
                entries = tuple(key for key, _, _ in self._rounds)
                unskipped = (each for _, _, own in self._rounds for each in own)
                conditions = (*self._conditions, *unskipped)
                self.found.append(Branch(self._template, calls, entries, kind, conditions))

    def _print(self, term: Term, frame: _Frame) -> None:
        if frame.output is not None and term.value != "":
            frame.output.append(self._if_reached(term, Term(""), frame.depth))

    def _bind(self, action: Action, terms: list[Term], frame: _Frame) -> None:
        for name, term in zip(reversed(action.variables), reversed(terms), strict=False):
            scope = next((each for each in frame.variables.maps if name in each), None)
            if action.declares or scope is None:
                frame.variables[name] = term, len(self._conditions)
            else:
                scope[name] = self._if_reached(term, *scope[name]), scope[name][1]

    def _if_reached(self, new: Term, old: Term, depth: int) -> Term:
        reached = all_of(self._conditions[depth:])
        return {True: new, False: old, None: Term().after([new, old])}[reached.truth].after(
            [reached]
        )

    def _pipeline(self, pipeline: Pipeline, frame: _Frame, dot: Term, within: Action) -> Term:
        def operand(written: str | Pipeline) -> Term:
            if isinstance(written, Pipeline):
                return self._pipeline(written, frame, dot, within)
            return _operand(written, frame, dot)

        piped: list[Term] = []
        for first, *rest in filter(None, pipeline.commands):
            arguments = [*map(operand, rest), *piped]
            if isinstance(first, str) and first[0].isalpha() and first not in _CONSTANTS:
                piped = [self._function(first, arguments, frame, within)]
            else:
                piped = [Term().after(arguments) if arguments else operand(first)]
        return piped[0].at(*_steps(pipeline.fields)) if piped else Term()

    def _function(self, name: str, arguments: list[Term], frame: _Frame, within: Action) -> Term:
        match name, arguments:
            case (("include" | "template"), [Term(str(helper)), *given]):
                return self._include(helper, (*given, Term(None))[0], within)
            case "set", [holder, Term(str(key)), new] if (
                holder.is_a_mapping and holder.path is None
            ):
                holder.value[key] = self._if_reached(new, holder.at(key), frame.depth)
                return holder
            case (("continue" | "break"), []) if self._rounds:
                _, depth, unskipped = self._rounds[-1]
                unskipped.append(negated(all_of(self._conditions[depth:])))
        return call(name, arguments)

    def _include(self, name: str, dot: Term, within: Action) -> Term:
        if name not in self._sites.helpers or any(name == each for each, _ in self._calls):
            return Term()
        file, block = self._sites.helpers[name]
        if all_of(self._conditions).truth is False and not self._sites.matters(file, block.span):
            return Term()
        frame = self.frame(file, dot)
        has_sites = any(offset in block.span for offset in self._sites.kinds_in(file))
        frame.output = None if has_sites else []
        self._calls.append((name, within.span.start))
        self.nodes(block.body, frame, dot)
        self._calls.pop()
        if frame.output is None or any(each.value is UNKNOWN for each in frame.output):
            return Term().after(frame.output or ())
        return Term("".join(printed(each.value) for each in frame.output)).after(frame.output)


def _operand(written: str, frame: _Frame, dot: Term) -> Term:
    if written[0] in '"`':
        return Term(written[1:-1])
    if written[0] in ".$":
        name, _, fields = written.partition(".")
        return (frame.variables.get(name, (Term(), 0))[0] if name else dot).at(*_steps(fields))
    if re.fullmatch(r"-?\d+(\.0)?", written):
        return Term(int(float(written)))
    return Term(_CONSTANTS[written]) if written in _CONSTANTS else call(written, [])


def _steps(fields: str) -> list[str]:
    return [step for step in fields.split(".") if step not in ("", "AsMap")]
