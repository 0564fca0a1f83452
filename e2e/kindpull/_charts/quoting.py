"""Takes the user's values out of what Helm and kustomize say.

A parser may quote a password in any spelling. So a quotation stays only if it is known to be safe.
"""

import re

from kindpull._charts.chart import Chart
from kindpull._host.redaction import MASK, SHORTEST
from kindpull._objects.trees import Tree, format_key, strings, walk

_QUOTATION = re.compile(r"""(?<!\w)(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'(?!\w)|`[^`\n]*`)""")
_WORD = re.compile(r"[^\W_]+")
_CHARTS_MESSAGE = re.compile(r"execution error at \(.*?\): ")
_PHRASE = re.compile(r"Use --debug flag.*|\[the value of [^ ]*\]|\[redacted\]|[^\s\[]+")
_HARMLESS = re.compile(r"Use --debug flag.*|\[.*|v?[0-9]{1,3}(\.[0-9]+)+\W*|\W+")
_HELMS_OWN = "gotpl templates charts Chart values yaml schema json release string number null"
_KUSTOMIZE_DUMP = re.compile(
    r"[\[{].*[\]}]|(?<=literal source )\S+|(?<=anchor )\S+|`[^`]*`|\"[^\"]*[\s=:][^\"]*\"",
    re.DOTALL,
)


def helms_words(said: str, chart: Chart, values: Tree, *names: str) -> str:
    """`names` are safe too, as are the chart's own templates and schemas, and every key."""
    keys = (str(path[-1]) for tree in (values, chart.defaults) for path, _ in walk(tree) if path)
    described = (f"{part.name} {part.schema}" for part in chart.parts)
    own = (*chart.templates, *chart.templates.values(), *described, *keys, *names, _HELMS_OWN)
    safe_words = {word for each in own for word in _WORD.findall(each.replace("\\n", " "))}

    def is_safe(quoted: str) -> bool:
        words = _WORD.findall(quoted)
        return len(quoted) < SHORTEST or (bool(words) and safe_words.issuperset(words))

    def is_plain(phrase: str) -> bool:
        return is_safe(phrase) or bool(_HARMLESS.fullmatch(phrase))

    said = _QUOTATION.sub(lambda found: found[0] if is_safe(found[0][1:-1]) else MASK, said)
    for path, value in sorted(strings(values), key=lambda pair: -len(pair[1])):
        if value.strip() in said and not is_safe(value.strip()):
            whole = rf"(?<![^\W_]){re.escape(value.strip())}(?![^\W_])"
            said = f"[the value of {format_key(path)}]".join(re.split(whole, said))
    # The chart's own message may print a value in any form, such as within a URL.
    start = found.end() if (found := _CHARTS_MESSAGE.search(said)) else len(said)
    return said[:start] + _PHRASE.sub(lambda w: w[0] if is_plain(w[0]) else MASK, said[start:])


def kustomizes_words(said: str) -> str:
    """It prints a whole patch or generator, with its literals, when one is at fault."""
    return _KUSTOMIZE_DUMP.sub(MASK, said)
