"""What an expression in a template comes to, and which of the values it hangs on.

Only the functions that conditions are usually made of are known. Any other gives an unknown.
"""

import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from kindpull._objects.trees import KeyPath, dig

UNKNOWN = object()
_MOST_ROUNDS = 100

Read = tuple[KeyPath, Hashable]
"""A key of the values, and a constant that it was compared with, or None."""


@dataclass(frozen=True)
class Term:
    value: Any = UNKNOWN
    """A mapping or a list that a template has made holds Terms."""
    reads: frozenset[Read] = frozenset()
    path: KeyPath | None = None
    """Where it lies within the values, if it is one of them."""
    distance: int = 1
    """How many of its parts must change to reverse its truth."""

    @property
    def truth(self) -> bool | None:
        return None if self.value is UNKNOWN else bool(self.value)

    def at(self, *steps: str | int) -> "Term":
        if not steps:
            return self
        found = UNKNOWN if self.value is UNKNOWN else dig(self.value, steps[0])
        if isinstance(found, Term):
            return found.at(*steps[1:])
        if self.path is None:
            return Term(found, self.reads).at(*steps[1:])
        path = (*self.path, steps[0])
        if steps[0] == "global":  # a subchart's is the top chart's
            path = ("global",)
        return Term(found, frozenset([(path, None)]), path).at(*steps[1:])

    def items(self) -> Iterator[tuple[str | int, "Term"]]:
        is_list = isinstance(self.value, list)
        keys = range(len(self.value)) if is_list else self.value if self.is_a_mapping else ()
        return ((key, self.at(key)) for key in keys)

    @property
    def is_a_mapping(self) -> bool:
        return isinstance(self.value, dict)

    def after(self, others: Iterable["Term"]) -> "Term":
        """The same, hanging on these too."""
        return replace(self, reads=self.reads.union(*(each.reads for each in others)))


def negated(term: Term) -> Term:
    return Term(UNKNOWN if term.truth is None else not term.truth, term.reads, None, term.distance)


def all_of(terms: Sequence[Term]) -> Term:
    return _decided_by(False, terms)


def printed(value: Any) -> str:
    return (
        str(value).lower() if isinstance(value, bool) else "<nil>" if value is None else str(value)
    )


def call(name: str, arguments: Sequence[Term]) -> Term:
    try:
        if name in _ON_TERMS:
            return _ON_TERMS[name](*arguments)
        plain = [each.value for each in arguments]
        is_known = name in _ON_VALUES and not any(each is UNKNOWN for each in plain)
        result = Term(_ON_VALUES[name](*plain) if is_known else UNKNOWN).after(arguments)
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError):  # it never runs so
        return Term().after(arguments)
    return (
        replace(result, reads=result.reads | _compared(arguments)) if name in _COMPARE else result
    )


def _compared(arguments: Sequence[Term]) -> set[Read]:
    constants = [t.value for t in arguments if not t.reads and isinstance(t.value, str | int)]
    return {(path, each) for term in arguments for path, _ in term.reads for each in constants}


def _decided_by(truth: bool, terms: Sequence[Term]) -> Term:
    """`or` ends at its first true argument, and `and` at its first false one."""
    if deciding := [each for each in terms if each.truth is truth]:
        distance = sum(each.distance for each in deciding)
        return replace(deciding[0], distance=distance).after(deciding)
    if any(each.truth is None for each in terms):
        return Term().after(terms)
    last = terms[-1] if terms else Term(not truth)
    return replace(last, distance=min((t.distance for t in terms), default=1)).after(terms)


def _default(fallback: Term, given: Term = Term(None)) -> Term:
    if given.truth is not False:
        return given
    return replace(fallback, path=fallback.path if fallback.truth else given.path).after([given])


def _index(holder: Term, *keys: Term) -> Term:
    is_known = all(isinstance(key.value, str | int) for key in keys)
    return (holder.at(*(key.value for key in keys)) if is_known else Term()).after(keys)


def _dig(*arguments: Term) -> Term:
    found = _index(arguments[-1], *arguments[:-2])
    return arguments[-2].after([found]) if found.value is None else found


def _has_key(holder: Term, key: Term) -> Term:
    return Term(key.value in holder.value).after([_index(holder, key)])


def _has(item: Term, listed: Term) -> Term:
    return _decided_by(True, [call("eq", [item, each]) for _, each in listed.items()] or [listed])


def _ternary(if_true: Term, if_false: Term, condition: Term) -> Term:
    return {True: if_true, False: if_false, None: Term()}[condition.truth].after([condition])


def _as_int(value: Any) -> int:
    return int(value or 0)


def _merged(*layers: Term) -> Term:
    """The last one wins."""
    if any(each.value is UNKNOWN for each in layers):
        return Term().after(layers)
    entries: dict[str | int, Term] = {}
    for key, term in (pair for each in layers for pair in each.items()):
        both = key in entries and term.is_a_mapping and entries[key].is_a_mapping
        entries[key] = _merged(entries[key], term) if both else term
    return Term(entries, path=layers[-1].path)


_ON_TERMS: dict[str, Callable[..., Term]] = {
    "and": lambda *terms: all_of(terms),
    "or": lambda *terms: _decided_by(True, terms),
    "coalesce": lambda *terms: _decided_by(True, terms),
    "not": negated,
    "empty": negated,
    "default": _default,
    "index": _index,
    "get": _index,
    "dig": _dig,
    "hasKey": _has_key,
    "has": _has,
    "ternary": _ternary,
    "required": lambda *terms: terms[-1],
    "deepCopy": lambda *terms: terms[-1],
    "merge": lambda *layers: _merged(*reversed(layers)),
    "mergeOverwrite": _merged,
    "list": lambda *terms: Term(list(terms)),
    "dict": lambda *terms: Term(
        {k.value: v for k, v in zip(terms[::2], terms[1::2], strict=False)}
    ),
}
_COMPARE: dict[str, Callable[..., Any]] = {
    "eq": lambda first, *others: first in others,
    **{name: getattr(operator, name) for name in ("ne", "lt", "le", "gt", "ge")},
}
_ON_VALUES: dict[str, Callable[..., Any]] = {
    **_COMPARE,
    "int": _as_int,
    "int64": _as_int,
    "toString": printed,
    "lower": str.lower,
    "upper": str.upper,
    "trim": str.strip,
    "len": len,
    "until": lambda count: list(range(count)[:_MOST_ROUNDS]),
}
