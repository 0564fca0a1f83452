"""The text that gives a place its pull secrets, in the way that its chart does elsewhere."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Iterator

from kindpull._charts.candidates import Shape, concerns_pull_secrets
from kindpull._charts.chart import Part
from kindpull._objects.trees import KeyPath, dig, format_key, mapping
from kindpull._patching.template_fields import FIELD, Field, Templates
from kindpull._patching.template_outline import INDENTS
from kindpull._patching.template_places import Place
from kindpull._patching.template_scope import (
    OutOfScopeError,
    Scope,
    carried,
    shifted,
    with_references,
)

_EITHER_SHAPE = '{{ if kindIs "string" %s }}{{ %s }}{{ else }}{{ %s.name }}{{ end }}'

_BODIES = {
    Shape.OBJECTS: "  {{- toYaml . | nindent 2 }}\n",
    Shape.STRINGS: "  {{- range . }}\n  - name: {{ . }}\n  {{- end }}\n",
    Shape.STRING: "  - name: {{ . }}\n",
    Shape.OBJECT: "  - name: {{ .name }}\n",
}
_BODIES_OF_NAMES = {
    Shape.OBJECTS: "  {{- range . }}\n  - {{ .name }}\n  {{- end }}\n",
    Shape.STRINGS: "  {{- toYaml . | nindent 2 }}\n",
    Shape.STRING: "  - {{ . }}\n",
    Shape.OBJECT: "  - {{ .name }}\n",
}


def models_for(templates: Templates, place: Place, working: set[str]) -> list[Field]:
    """Return the chart's own fields, the nearest first. `working` has the files whose pods pull."""
    label = place.document.label
    part, components = templates.part_of(label), _components(templates, place)

    def is_within_reach(field: Field) -> bool:
        """A subchart must still render by itself, and sees only its own values."""
        written = {each.key for each in field.lines} - {"", "name"}
        return templates.part_of(field.label) is part and field.key == FIELD and written <= {FIELD}

    def distance(field: Field) -> tuple[object, ...]:
        owners = [key[:-1] for key in templates.keys_read(field)]
        foreign = [each for each in owners if each not in components and each[:1] != ("global",)]
        return (
            bool(field.head.helper) and field.head.key == FIELD,  # its call is the better model
            bool(foreign),
            not owners,
            field.label not in working,
            -max((len(each) for each in owners if each in components), default=0),
            -len(os.path.commonprefix([field.label, label])),  # noqa: RUF071 (by characters)
        )

    own = (
        name
        for name, source in templates.chart.templates.items()
        if "secret" in source.lower() and "openAPIV3Schema" not in source
        if templates.part_of(name) is part
    )
    fields = (field for each in own for field in templates.fields_in(each))
    return sorted(filter(is_within_reach, fields), key=distance)


def copied(field: Field, place: Place) -> Iterator[str]:
    """Yield the field as it would be written in that place, unless it cannot be."""
    by = place.column + 2 * len(place.missing) - field.column
    with contextlib.suppress(OutOfScopeError):
        text = carried(field.outline, field.lines, place.scope)
        if field.head.is_printed and not INDENTS.search(field.head.text) and by:
            margin = " " * field.column
            call = r'(?m)^ *\{\{-?\s*(?:template|include)\s+("[^"]+".*?)\s*-?\}\}'
            own = 0 if field.column == field.head.column else field.column
            text = re.sub(
                call, rf"{margin}{{{{- include \1 | nindent {field.column - own} }}}}", text
            )
        if field.head.is_printed and place.key != FIELD:
            return
        text = re.sub(rf"(?m)^( *){re.escape(field.key or FIELD)}:", rf"\1{place.key}:", text)
        yield _within_its_parents(shifted(text, by), place)


def for_its_own_component(templates: Templates, text: str, place: Place) -> str:
    """Read the place's own key for another component's, if the chart's values declare one."""
    defaults = templates.part_of(place.document.label).defaults
    components = _components(templates, place)

    def own(reference: str) -> str:
        root, values, fields = reference.partition(".Values.")
        *owner, name = fields.split(".")
        if not concerns_pull_secrets((name,)) or tuple(owner) in components or "global" in owner:
            return reference
        inner = (each for each in components if each and each[0] != "global")
        declaring = (each for each in inner if name in mapping(defaults, *each))
        best = max(declaring, key=components.__getitem__, default=None)
        return f"{root}{values}{format_key((*best, name))}" if best else reference

    return with_references(text, own)


def written(
    templates: Templates, key: KeyPath, shape: Shape, place: Place, *, as_names: bool = False
) -> str:
    """Return the block of `helm create`, for a key of the place's own chart."""
    body = (_BODIES_OF_NAMES if as_names else _BODIES)[shape]
    value = value_at(templates.part_of(place.document.label), key, place.scope)
    text = f"{{{{- with {value} }}}}\n{place.key}:\n{body}"
    column = place.column + 2 * len(place.missing)
    return _within_its_parents(shifted(text + "{{- end }}\n", column), place)


def value_at(part: Part, key: KeyPath, scope: Scope) -> str:
    """Parentheses guard each parent that the chart's defaults lack."""
    defaults, text = part.defaults, scope.spell(".Values")
    for length, step in enumerate(key):
        is_there = not length or isinstance(dig(defaults, *key[:length]), dict)
        text = f"{text}.{step}" if is_there else f"({text}).{step}"
    return text


def entry_of_either_shape(entry: str) -> str:
    return _EITHER_SHAPE % (entry, entry, entry.rstrip("."))


def _components(templates: Templates, place: Place) -> Counter[KeyPath]:
    """Count the keys that the place's object reads beneath each part of the values."""
    read = templates.keys_read(place.document)
    return Counter(key[:length] for key in (*read, ()) for length in range(len(key) + 1))


def _within_its_parents(text: str, place: Place) -> str:
    """They go inside the field's condition, so that nothing is added while it is off."""
    parents = "".join(f"{' ' * (place.column + 2 * n)}{k}:\n" for n, k in enumerate(place.missing))
    start = found.start() if (found := re.search(rf"(?m)^ *{re.escape(place.key)}:", text)) else 0
    return text[:start] + parents + text[start:]
