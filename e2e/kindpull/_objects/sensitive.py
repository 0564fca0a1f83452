"""Finds the credentials in the user's values and Secrets, so that no output shows them."""

import contextlib
import functools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote_plus

from kindpull._objects.placeholders import is_a_placeholder
from kindpull._objects.pods import containers, is_workload, pod_spec, secret_names
from kindpull._objects.pull_secrets import secret_content
from kindpull._objects.resources import Resource
from kindpull._objects.trees import KeyPath, Tree, last_key, mapping, strings, text, walk
from kindpull._objects.unfolding import unfolded

_SENSITIVE = re.compile(
    r"pass(word|wd|phrase)?$|password|pwd|token|secret|credential|creds|auth$|key$|dsn$|salt$|pin$"
    r"|dockerconfig|dockercfg|cookie$|connectionstring",
    re.IGNORECASE,
)
_MERELY_NAMES = re.compile(
    r"(pull|existing|registry)[-_]?secret|secret[-_]?(key)?(name|ref)|(topology|label)key|^key$"
    r"|(path|file|policy|type|mode|namespace)$",
    re.IGNORECASE,
)
_IN_TEXT = re.compile(
    r"://[^/\s:@]*:([^/\s@]+)@|(?:password|passwd|token|api[-_]?key)\s*[=:]\s*[\"']?([^$\s\"',;&]+)",
    re.IGNORECASE,
)
_MEANT_AS_A_NAME = re.compile(r"[\[{]?(map\[name:|name:)?([\w.${}() /-]{0,63}|[a-z0-9.-]+)[\]}]*")
_LOGIN_IN_AN_IMAGE = re.compile(r"(?:\w+://)?[^/:@]*:(.+)@(?!sha[0-9]+:)")
_LONG_ENOUGH_TO_BE_ONE = 12
_HIGHEST_PORT = 65535


@functools.lru_cache(maxsize=2**12)
def is_sensitive(path: KeyPath) -> bool:
    key = last_key(path)
    if _MERELY_NAMES.search(key) and path[-2:] != ("auth", "key") and path != ("key",):
        return False
    keys = [step for step in path if isinstance(step, str)]
    is_content = key in ("value", "data") or any(
        parent.lower() in ("secret", "secrets", "credentials", "stringdata") for parent in keys[:-1]
    )
    return any(
        _SENSITIVE.search(each) for each in (keys if is_content and key != "name" else [key])
    )


def could_be_a_credential(path: KeyPath, number: float) -> bool:
    """A count or a port under an innocent key is none."""
    return is_sensitive(path) or abs(number) > _HIGHEST_PORT


def credentials_in(
    values: Iterable[Tree], resources: Sequence[Resource], images: Iterable[str] = ()
) -> Iterator[str]:
    """A password that is also an object's name, such as `postgres`, stays: it names the object."""
    names = " ".join([*images, *(name for each in resources for name in _public_names(each))])
    found = {each for tree in values for each in _in_tree(tree)}
    # In a flow mapping YAML reads what follows a comma as a key, which a finding may name.
    found.update([part for each in found if "{" not in each for part in each.split(",")[1:]])
    for resource in resources:
        if resource.is_a("Secret"):
            found.update(_in_secret(resource.body))
        elif not resource.is_a("CustomResourceDefinition"):
            found.update(_in_tree({**resource.body, "metadata": None}))
    misplaced = {each for resource in resources for each in _misplaced(resource)}
    for credential in found | misplaced:
        is_public = credential in names and credential not in misplaced
        is_a_word = credential.lower() in ("true", "false", "null", "none")
        if not (is_public or is_a_word or is_a_placeholder(credential)):
            yield credential
            yield json.dumps(credential)[1:-1]  # as an error message would quote it
            yield quote_plus(credential, errors="replace")  # as `urlquery` writes it


def _public_names(resource: Resource) -> Iterator[str]:
    yield from (resource.kind, resource.namespace, resource.name, resource.origin.label)
    if is_workload(resource):
        yield from secret_names(pod_spec(resource))
        for container in containers(pod_spec(resource)):
            yield from (container.name, container.image)


def _misplaced(resource: Resource) -> Iterator[str]:
    """What stands where a name belongs, and is more likely to be a login."""
    if resource.is_a("Secret"):
        yield from (key for key in secret_content(resource.body) if ":" in key or "=" in key)
    elif not resource.is_a("CustomResourceDefinition"):
        for path, value in strings(unfolded(resource)):
            if "imagePullSecrets" in path[-3:] and not _MEANT_AS_A_NAME.fullmatch(value):
                yield value
            elif path[-1] == "image" and (login := _LOGIN_IN_AN_IMAGE.match(value)):
                yield login[1]


def _in_tree(tree: Tree) -> Iterator[str]:
    for path, value in walk(tree):
        if isinstance(value, dict) and is_sensitive((text(value, "name"),)):
            yield text(value, "value")  # an environment variable
        elif isinstance(value, str) and is_sensitive(path):
            yield value.strip()
        elif isinstance(value, str):
            yield from _in_text(value)
        elif type(value) is int and value > 99999 and is_sensitive(path):
            yield str(value)


def _in_text(content: str) -> Iterator[str]:
    return ("".join(groups) for groups in _IN_TEXT.findall(content))


def _in_secret(body: Tree) -> Iterator[str]:
    for key, content in secret_content(body).items():
        yield from _in_text(content)
        if len(content) >= _LONG_ENOUGH_TO_BE_ONE or is_sensitive((key,)):
            yield content.strip()
        with contextlib.suppress(ValueError, RecursionError):
            yield from _in_tree(mapping(json.loads(content)))
