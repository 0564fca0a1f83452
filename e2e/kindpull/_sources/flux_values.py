"""The values of a HelmRelease: those of its `valuesFrom`, and then its own."""

import json
from dataclasses import dataclass, field

from kindpull._config.assignments import Assignment, parse_assignments, parse_key
from kindpull._config.options import InlineValues
from kindpull._objects.placeholders import placeholder
from kindpull._objects.resources import Ref, Resource
from kindpull._objects.trees import Tree, mapping, mappings, text
from kindpull._sources.flux_variables import entries_of, is_made_by_a_controller, on_the_cluster
from kindpull._sources.source import NotFollowed, Surroundings


@dataclass
class ReleaseValues:
    files: list[InlineValues] = field(default_factory=list)
    assignments: list[Assignment] = field(default_factory=list)
    holders: list[Resource] = field(default_factory=list)


def values_of(holder: Resource, around: Surroundings) -> ReleaseValues:
    """A single value that cannot be read gets a placeholder. A whole file may hold anything."""
    values = ReleaseValues()
    for reference in mappings(holder.body, "spec", "valuesFrom"):
        wanted = Ref(text(reference, "kind"), holder.namespace, text(reference, "name"))
        key, path = text(reference, "valuesKey") or "values.yaml", text(reference, "targetPath")
        found = on_the_cluster(wanted, around)
        entries = entries_of(found) if found else {}
        is_there = key in entries if found else is_made_by_a_controller(wanted, around)
        if not is_there and reference.get("optional"):
            continue
        if (content := entries.get(key)) is None and (not path or (found and not is_there)):
            why = "cannot be read here" if is_there else "are not in the input"
            raise NotFollowed(f"its values in {wanted} {why}")
        values.holders += [found] if found else []
        if path:
            unknown = placeholder("".join(c if c.isalnum() and c.isascii() else "_" for c in key))
            values.assignments += _assigned(reference, unknown if content is None else content)
        else:
            values.files.append(InlineValues(str(wanted), content or ""))
    own = json.dumps(mapping(holder.body, "spec", "values"), ensure_ascii=False)
    values.files.append(InlineValues(str(holder.ref), own))
    return values


def _assigned(reference: Tree, content: str) -> list[Assignment]:
    path = text(reference, "targetPath")
    if reference.get("literal"):
        return [Assignment("--set-string", parse_key(path), content)]
    if content[:1] in ("'", '"') and content.endswith(content[0]):
        return list(parse_assignments("--set-string", path + "=" + content.strip("'\"")))
    return list(parse_assignments("--set", f"{path}={content}"))
