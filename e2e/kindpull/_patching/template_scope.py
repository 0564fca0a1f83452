"""Rewrites lines of a template so that they mean the same in another scope and at another depth."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from kindpull._charts.go_template import ACTION, STRING
from kindpull._objects.trees import KeyPath
from kindpull._patching.template_outline import INDENTS, Branch, Line, Outline, outline_of, text_of

_REFERENCE = re.compile(r"(?<![\w).$])(?:\$\w*(?:\.\w+)*|(?:\.\w+)+|\.)")
_STRING_OR_REFERENCE = re.compile(rf"{STRING}|({_REFERENCE.pattern})")
_BUILT_IN = re.compile(r"\.(?:Values|Release|Chart|Capabilities)\b.*")
_BREAK = "\1\n"
"""Ends a line for as long as its actions are read one by one."""


class OutOfScopeError(Exception):
    """The lines need something that cannot be had in the new place."""


@dataclass(frozen=True)
class Scope:
    """What the dot and the variables are at the end of a line."""

    outline: Outline
    line: Line

    def absolute(self, reference: str) -> str:
        """Return it as it is reached from `$`, or from a variable or a dot that is no alias."""
        head, _, fields = reference.partition(".")
        fields = f".{fields}" * bool(fields)
        if not head and (rebinding := _rebinding(self.line.after)):
            is_alias = rebinding[-1].keyword == "with" and _REFERENCE.fullmatch(rebinding[-1].code)
            outer = self._above(rebinding[-1].block[0]) if is_alias else None
            return outer.absolute(rebinding[-1].code) + fields if outer else reference
        if not head:
            return reference if "$" in self.line.variables else f"${fields}"
        known = self.line.variables.get(head)
        if known and head != "$" and not known.is_reassigned and _REFERENCE.fullmatch(known.code):
            value = self._above(known.line).absolute(known.code)
            return value + fields if value.startswith("$") else reference
        return reference

    def root(self) -> str:
        """Return what holds `Values`. A helper may be given that inside a dictionary."""
        for line in self.outline.block_of(self.line.helper) if self.line.helper else ():
            for each in filter(_BUILT_IN.search, references(line.text)):
                found = _BUILT_IN.sub("", self._above(line.number).absolute(each))
                if found.startswith("$"):
                    return found
        return "$"

    def spell(self, fields: str) -> str:
        """Return the shortest way to the root's fields, such as `.Values.image`."""
        whole = self.root() + fields
        is_dot = self.absolute(".") == "$" and whole.partition(".")[0] == "$"
        return whole[1:] or "." if is_dot else whole

    def from_the_root(self, reference: str) -> str | None:
        whole, root = self.absolute(reference), self.root()
        return whole.removeprefix(root) if f"{whole}.".startswith(f"{root}.") else None

    def key_of(self, reference: str) -> KeyPath:
        """Return the key of the values that a reference reads, or nothing."""
        fields = self.from_the_root(reference) or ""
        return tuple(fields.split(".")[2:]) if fields.startswith(".Values.") else ()

    def _above(self, number: int) -> "Scope":
        return scope_above(self.outline, number)


def scope_above(outline: Outline, number: int) -> Scope:
    return Scope(outline, outline.lines[number - 1] if number else Line(-1, "", "", (), (), {}))


def references(text: str) -> Iterator[str]:
    for action in ACTION.finditer(text):
        yield from filter(None, _STRING_OR_REFERENCE.findall(action[2] or ""))


def with_references(text: str, change: Callable[[str], str]) -> str:
    def in_action(action: re.Match[str]) -> str:
        changed = _STRING_OR_REFERENCE.sub(lambda e: change(e[1]) if e[1] else e[0], action[0])
        return changed if action[2] else action[0]

    return ACTION.sub(in_action, text)


def carried(outline: Outline, lines: Sequence[Line], target: Scope) -> str:
    """Return the lines for the target's scope, after the declarations that they need there."""
    source, needed = scope_above(outline, lines[0].number), dict[int, None]()
    own = {
        name for line in lines for name, v in line.variables.items() if v.line >= lines[0].number
    }

    def moved(reference: str) -> str:
        head = reference.partition(".")[0]
        if head in own or (head != "$" and _is_shared(head, source, target)):
            return reference
        if (fields := source.from_the_root(reference)) is not None:
            return f"${fields}" if head == "$" == target.root() else target.spell(fields)
        known = source.line.variables.get(head)
        if not known or not known.code or head in target.line.variables:
            raise OutOfScopeError
        declaration = outline.lines[known.line]
        if (
            known.is_reassigned
            or not declaration.is_silent
            or declaration.before != declaration.after
        ):
            raise OutOfScopeError
        needed[known.line] = None
        return reference

    def moved_unless_dot(reference: str) -> str:
        return reference if reference.startswith(".") else moved(reference)

    pieces = []
    for piece in outline_of(_one_action_a_line(text_of(lines))).lines:
        is_header = piece.before != piece.after and len(piece.after) <= len(piece.before)
        is_rebound = _rebinding(piece.before[: -1 if is_header else None])
        pieces.append(with_references(piece.text, moved_unless_dot if is_rebound else moved))
    declared = (carried(outline, [outline.lines[each]], target) for each in sorted(needed))
    once = dict.fromkeys(e.text.lstrip() for each in declared for e in outline_of(each).lines)
    return "".join(lines[0].margin + each for each in once) + "".join(pieces).replace(_BREAK, "")


def shifted(text: str, by: int) -> str:
    """Indent what the text renders, and end it so that it takes nothing from the next line."""
    return "".join(_shifted(each, by) for each in outline_of(text).lines)


def _shifted(line: Line, by: int) -> str:
    text = re.sub(r"\s-\}\}\s*$", " }}", line.text).rstrip()
    if not text:
        return ""
    if any(int(each) + by < 0 for _, each in INDENTS.findall(text)):
        raise OutOfScopeError
    bare = text.lstrip(" ")
    if bare == text and line.is_printed and re.search(r"\bindent \d", text):
        margin = 0  # `indent` adds to the line's own
    else:
        margin = max(len(text) - len(bare) + by, 0)
    return " " * margin + INDENTS.sub(lambda each: f"{each[1]}{int(each[2]) + by}", bare) + "\n"


def _one_action_a_line(text: str) -> str:
    return ACTION.sub(lambda action: action[0] + _BREAK, text)


def _rebinding(branches: Sequence[Branch]) -> list[Branch]:
    return [each for each in branches if each.keyword in ("with", "range")]


def _is_shared(head: str, one: Scope, other: Scope) -> bool:
    """Tell whether a variable, or the dot if there is no name, is written alike in both."""
    if head:
        here, there = one.line.variables.get(head), other.line.variables.get(head)
        return bool(here and there and here.code == there.code)
    dots = [[each.code for each in _rebinding(scope.line.after)] for scope in (one, other)]
    return bool(dots[0]) and dots[0] == dots[1]
