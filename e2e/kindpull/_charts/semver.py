"""Versions and ranges, as Helm, Flux and Argo CD read them with Masterminds/semver."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_TAIL = r"(?:-([0-9A-Za-z.-]{1,200}))?(?:\+[0-9A-Za-z.-]+)?"
_VERSION = re.compile(rf"v?([0-9]{{1,20}}(?:\.[0-9]{{1,20}}){{0,2}}){_TAIL}")
_NUMBER = r"(?:[0-9]{1,20}|[xX*])"
_TERM = re.compile(rf"(!=|>=|=>|<=|=<|~>|[=><~^]|)v?({_NUMBER}(?:\.{_NUMBER}){{0,2}}){_TAIL}")


class Version(NamedTuple):
    """Versions sort as these fields do."""

    numbers: tuple[int, ...]
    is_a_release: bool = True
    prerelease: tuple[tuple[bool, int, str], ...] = ()


def version_of(written: str) -> Version | None:
    found = _VERSION.fullmatch(written)
    return _version([int(each) for each in found[1].split(".")], found[2]) if found else None


def is_exact(wanted: str) -> bool:
    """Tell whether it names one version. `1.2` is a range."""
    found = _VERSION.fullmatch(wanted)
    return found is not None and found[1].count(".") == 2


def matches(wanted: str, written: str) -> bool:
    """An empty range takes any release. A prerelease needs a range that names one."""
    version = version_of(written)
    if version is None or wanted == written:
        return wanted == written
    spelt_out = re.sub(r"(?<!\S)(\S+)\s+-\s+(\S+)", r">=\1 <=\2", wanted.strip() or "*")
    alternatives = re.sub(r"(?<=[=><~^])\s+", "", spelt_out).replace(",", " ").split("||")
    return any(_meets_all(each.split(), version) for each in alternatives)


def highest(wanted: str, versions: Iterable[str]) -> str | None:
    matching = [each for each in versions if matches(wanted, each)]
    return max(matching, key=lambda each: (each == wanted, order_of(each)), default=None)


def order_of(written: str) -> Version:
    """What is no version sorts first."""
    return version_of(written) or Version(())


def _version(numbers: list[int], prerelease: str | None = None) -> Version:
    words = prerelease.split(".") if prerelease else []
    ranked = tuple((False, int(each), "") if each.isdigit() else (True, 0, each) for each in words)
    return Version((*numbers, 0, 0, 0)[:3], not words, ranked)


def _meets_all(written: list[str], version: Version) -> bool:
    terms = [found for each in written if (found := _TERM.fullmatch(each))]
    if not terms or len(terms) < len(written):
        return False
    may_be_met = version.is_a_release or any(each[3] for each in terms)
    return may_be_met and all(_meets(each, version) for each in terms)


def _meets(term: re.Match[str], version: Version) -> bool:
    given = [int(each) for each in re.split("[xX*]", term[2])[0].split(".") if each]
    least = _version(given, term[3])

    def shares(count: int) -> bool:
        return version >= least and list(version.numbers[:count]) == given[:count]

    is_equal = version == least if len(given) == 3 else shares(len(given))
    if term[1] in ("~", "~>"):
        return shares(min(len(given), 2))
    if term[1] == "^":
        return shares(next((at for at, number in enumerate(given, 1) if number), len(given)))
    if term[1] == "!=":
        return not is_equal
    if is_equal:
        return term[1] not in ("<", ">")
    return ("<" if version < least else ">") in term[1]
