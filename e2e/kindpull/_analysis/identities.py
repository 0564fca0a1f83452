"""What tells an object from its namesakes, and what it is called from one run to the next."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from pathlib import PurePath

from kindpull._objects.pods import PodTemplate, owner_of
from kindpull._objects.resources import Resource


class Identities:
    def __init__(
        self, templates: Iterable[PodTemplate], stable_name: Callable[[Resource], str]
    ) -> None:
        self._stable_name = stable_name
        self._qualifiers: dict[Hashable, str] = {}
        namesakes: dict[Hashable, list[PodTemplate]] = {}
        for each in templates:
            namesakes.setdefault((each.name, each.namespace), []).append(each)
        for group in namesakes.values():
            has_several_files = len({each.owner.origin.entry.label for each in group}) > 1
            seen: Counter[str] = Counter()
            for each in group:
                words = f"{each.path} {each.owner.origin.entry.label * has_several_files}".strip()
                seen[words] += 1
                number = f" #{seen[words]}" * (seen[words] > 1)
                self._qualifiers[each.id] = (words + number).strip()

    def qualifier(self, subject: Resource | PodTemplate) -> str:
        """Among those of its kind, namespace and name."""
        return self._qualifiers.get(subject.id, "")

    def stable_id(self, subject: Resource | PodTemplate) -> str:
        owner = owner_of(subject)
        name = self._stable_name(owner)
        file = PurePath(owner.origin.entry.label).name if "*" in name else ""
        return " ".join(filter(None, (f"{owner.kind}/{name}", file, self.qualifier(subject))))


BY_NAME = Identities((), lambda each: each.name)
"""For objects that have no namesakes and no random names."""
