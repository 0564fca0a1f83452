"""The sentence that an audit's summary starts with."""

from collections.abc import Mapping

from kindpull._audit.prospects import Fate
from kindpull._objects.resources import Ref
from kindpull._report.digest import many
from kindpull._report.model import Status


def answer(fates: Mapping[Ref, Fate], *, is_whole: bool) -> str:
    if not fates:
        return "No workload was found, so nothing was audited."

    def having(*wanted: Fate) -> list[Ref]:
        return [ref for ref, fate in fates.items() if fate in wanted]

    breaking = having(Fate.BREAKS, Fate.NEXT_POD_BREAKS)
    undecided = having(*(each for each in Fate if each.status is Status.NOT_TESTED))
    first = f"No workload {'breaks' if is_whole and not undecided else 'is known to break'}"
    if breaking:
        namespaces = many(len({each.namespace for each in breaking}), "namespace")
        first = f"{many(len(breaking), 'workload')} in {namespaces} will break"
    others = {
        "Failing already": len(having(Fate.FAILING)),
        "Holding a stale secret": len(having(Fate.POD_IS_STALE, Fate.OUTDATED)),
        "Cannot tell": len(undecided),
        "Fine": len(having(Fate.PRELOADED, Fate.FINE)),
    }
    rest = " ".join(f"{words}: {count}." for words, count in others.items() if count)
    return f"{first} once the kubelet verifies pull credentials.\n{rest}".strip()
