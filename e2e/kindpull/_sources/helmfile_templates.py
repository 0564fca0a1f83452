"""Makes a helmfile's templates safe to render.

helmfile has no switch for its secret stores, and its one switch for commands also forbids reading
the repository's own files. So each call that reaches beyond the template is rewritten: it either
gives `WITHHELD`, or asks kindpull for its result.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping

from kindpull._sources.source import NotFollowed

WITHHELD = "kindpull-withheld"
"""It stands for a variable, a secret or a command's output."""
QUESTION = re.compile(r"error calling fail: kindpull-asks:([A-Za-z0-9+/=]+)")
PRINTED = re.compile(r"error calling fail: kindpull-prints:([A-Za-z0-9+/=]*)")

_WITHHOLDING = (
    *("env", "requiredEnv", "expandenv", "exec", "envExec"),
    *("fetchSecretValue", "getHostByName"),
)
_ASKING = ("readFile", "readDir", "readDirEntries", "isFile", "isDir", "tpl")
_REWRITES = {
    **dict.fromkeys(_WITHHOLDING, ("list", ' | include "kindpull.withheld"')),
    **{name: (f'list "{name}"', ' | include "kindpull.ask" | fromJson') for name in _ASKING},
    "expandSecretRefs": ("list", " | first"),  # its references stay, and are withheld later
}
_PASSING_ON = frozenset(
    (
        *("default", "required", "quote", "squote", "toString", "toYaml", "toJson", "trim"),
        *("indent", "nindent", "print", "printf", "lower", "get", "getOrNil", "index", "dig"),
        *("list", "dict", "true", "false", "nil", "expandSecretRefs", *_WITHHOLDING),
    )
)

# These follow the lexer of Go's text/template.
_QUOTED = r""" "(?:\\.|[^"\\\n])*+" | '(?:\\.|[^'\\\n])*+' | `[^`]*+` """
_ACTION = re.compile(
    rf"""\{{\{{ (?: (?:-[ \t\r\n])? /\* (?s:.*?) (?:\*/|\Z)
    | (?P<body> (?: {_QUOTED} | (?!\}}\}}) [\s\S] )*+ ) )""",
    re.VERBOSE,
)
_TOKEN = re.compile(rf"{_QUOTED} | [$.]?\w+ | \s+-\Z | :=| [\s\S]", re.VERBOSE)

_HELPERS = """
{{ define "kindpull.withheld" }}%(withheld)s{{ end }}
{{ define "kindpull.ask" }}
  {{- $name := first . }}{{ $answer := index . 1 | toString }}
  {{- if or (ne $name "tpl") (regexMatch %(calls)s $answer) }}
    {{- $question := print "%(folder)d " $name " " $answer | b64enc }}
    {{- $known := dict %(answers)s }}
    {{- if not (hasKey $known $question) }}{{ fail (print "kindpull-asks:" $question) }}{{ end }}
    {{- $answer = index $known $question }}
  {{- end }}
  {{- if eq $name "tpl" }}{{ tpl $answer (last .) | toJson }}{{ else }}{{ $answer }}{{ end }}
{{- end }}
"""


def helpers(folder: int, answers: Mapping[str, str]) -> str:
    """Return what the rewritten calls need. A question with no answer ends the run."""
    return _HELPERS % {
        "withheld": WITHHELD,
        "calls": _quoted(rf"(?s)\{{\{{.*({'|'.join(_REWRITES)})"),
        "folder": folder,
        "answers": " ".join(_quoted(each) for pair in answers.items() for each in pair),
    }


def guarded(template: str, label: str) -> str:
    """Rewrite each call that would run a command, or read a file, a variable or a secret."""
    if name := worked_on(template, (*_WITHHOLDING, "expandSecretRefs")):
        raise NotFollowed(f"{label} computes with the result of {name}, which kindpull withholds")
    return _ACTION.sub(
        lambda found: found[0] if found["body"] is None else "{{" + _rewritten(found["body"]),
        template,
    )


def worked_on(template: str, names: Collection[str]) -> str | None:
    """Return one of these words, if the template does more with its value than print it."""
    unknown = {name: name for name in names}
    for tokens in _actions(template):
        if name := next((unknown[each] for each in tokens if each in unknown), None):
            if any(each.isidentifier() and each not in _PASSING_ON for each in tokens):
                return name
            if {":=", "="}.intersection(tokens):
                unknown[next((each for each in tokens if each[0] == "$"), "$")] = name
    return None


def literal_calls(template: str) -> Iterator[tuple[str, str]]:
    """Yield the questions that can be foreseen, since each other one costs a run."""
    yield from re.findall(r'\b(readFile|readDir|isFile|isDir) "([^"\\\n]*)"', template)


def verbatim(content: str) -> str:
    return f"{{{{ {_quoted(content)} }}}}"


def printing(template: str) -> str:
    """Return a template that renders this one, and ends the run before the result is obeyed."""
    return f'{{{{ tpl {_quoted(template)} . | b64enc | print "kindpull-prints:" | fail }}}}'


def encoding(template: str) -> str:
    """Return a values template that hides this one's `ref+` addresses from helmfile."""
    return f"encoded: {{{{ tpl {_quoted(template)} . | b64enc | quote }}}}"


def _actions(template: str) -> Iterator[list[str]]:
    return (_TOKEN.findall(each["body"] or "") for each in _ACTION.finditer(template))


def _rewritten(action: str) -> str:
    """Turn `f a b` into `list a b | ...`, which also takes in a value that is piped to it."""
    words, endings = [], [""]
    for token in _TOKEN.findall(action):
        if token in ("|", ")") or (token[0].isspace() and token[-1] == "-"):
            words.append(endings[-1])
            endings[-1] = ""
        if token == "(":
            endings.append("")
        elif token == ")" and endings[1:]:
            endings.pop()
        start, ending = _REWRITES.get(token, (token, ""))
        words.append(start)
        endings[-1] += ending
    return "".join(words) + endings[-1]


def _quoted(content: str) -> str:
    return json.dumps(content, ensure_ascii=False)
