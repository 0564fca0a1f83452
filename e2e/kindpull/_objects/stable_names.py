"""Names that stay the same from run to run, for objects that an operator names at random."""

import re
from collections.abc import Container

from kindpull._objects.trees import Tree, text

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){1,3}(?:-[0-9a-f]{1,12})?(?![a-z0-9])")
"""Also one that was cut short to fit a name."""
_RANDOM = re.compile(r"(?![a-f]{6,7}$)[0-9a-f]{6,}|[bcdfghjklmnpqrstvwxz2456789]{5,10}")
"""A hash, a time, or a word from the alphabet of Kubernetes' own random suffixes."""


def stable_name(item: Tree, written: Container[str]) -> str:
    """`written` holds the words of the input's own names, which are no accident."""
    name = text(item, "metadata", "generateName") or text(item, "metadata", "name")
    return without_random_words(name, written) or "unnamed"


def without_random_words(name: str, written: Container[str]) -> str:
    words = re.findall(r"[^-.]+[-.]*", _UUID.sub("", name))
    kept = (w for w in words if w.rstrip("-.") in written or not _RANDOM.fullmatch(w.rstrip("-.")))
    return re.sub(r"-{2,}", "-", "".join(kept)).strip("-.")


def words_of(name: str) -> list[str]:
    return re.split(r"[-.]", name)
