"""The images that an object names in a variable, a flag or a field.

Much else looks like an image's name, such as `db:5432`. So the less a value says by its own shape,
the more its key has to say.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum, auto

from kindpull._objects.images import has_tag, parsed
from kindpull._objects.resources import Resource
from kindpull._objects.sensitive import is_sensitive
from kindpull._objects.trees import KeyPath, Tree, dig, format_key, last_key, walk
from kindpull._objects.unfolding import unfolded

_WORDS = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z0-9]+(?![a-z])")
_NAMES_AN_IMAGE = re.compile(
    r"related image .*|(.* )?(image|img)s?( (name|ref|reference|uri|repo|repository"
    r"|override|full name))?"
)
_TOKEN = re.compile(r"[^\s,;=\"'`()\[\]{}<>|\\]+")
_ASSIGNMENT = re.compile(
    r"(?<![\w.-])(?:(--?[\w.-]++)[= ]|([\w.-]++)[\"']?[ \t]*[=:](?![0-9]+/))"
    r"[ \t]*(?=[\"']?([^\s,;\"'`)}]+))"
)
_COMMENT = re.compile(r"^[ \t]*(#|//).*", re.MULTILINE)
_RELEASE_TAG = re.compile(r"v?[0-9]+\.[0-9].*|latest")
_ANY_TAG = re.compile(
    r".*[0-9].*|[a-f]{7,}|latest|stable|main|master|edge|nightly|dev|canary|alpine|debug"
)
_NO_REGISTRY = re.compile(r"(.*\.)?(kubernetes\.io|svc|cluster\.local)(:[0-9]+)?|[0-9.]+")
_LIKE_A_REGISTRY = re.compile(
    r"(.*[.-])?(registry|docker|harbor|quay|artifactory|jfrog|nexus|pkg|[a-z]*cr)([.:-].*)?"
)
_VARIABLE = r"(?:\$\([^()]*\)|\$\{[^{}]*\}|\$\w+|\{\{[^{}]*\}\}|%s)"
_VARIABLE_TAG = re.compile(rf"(?<=[a-z0-9]):(?:[\w.-]*+{_VARIABLE})++[\w.-]*+(?!/)")
_VARIABLE_HOST = re.compile(rf"(?<![\w/.:-]){_VARIABLE}/")
_SOME_TAG = ":0-any"
_LISTS_CONTAINERS = re.compile(r"(?i)containers[\"']?\s*[:=]")
_NO_CONTAINER_IMAGE = re.compile(
    r".*\.(png|jpe?g|svg|gif|ico|webp|bmp|iso|img|qcow2|vmdk|tar|gz|ya?ml|json)|image/.*|projects/.*"
)
_HOST_PARTS = ("registry", "hub")
_NAME_PARTS = ("repository", "repo", "image")
_PREFIXED_PARTS = {f"image{each.title()}": each for each in ("registry", "repository", "tag")}
_OFFICIAL = frozenset(
    "alpine bash busybox centos debian fedora golang haproxy httpd mariadb memcached mongo mysql "  # noqa: SIM905
    "nginx node postgres python rabbitmq redis ubuntu".split()
)


@dataclass(frozen=True)
class NamedImage:
    image: str
    holder: Resource
    where: str
    """A variable, a flag, or the path of a field."""
    is_passed: bool = False
    """It is given to a program, in a variable or a flag."""
    is_in_a_container: bool = False
    """It stands in something that is written like a pod spec."""
    has_unknown_host: bool = False
    """A variable stood for it."""


class _Hint(IntEnum):
    """What a key says of its value."""

    NOTHING = auto()
    CONCERNS_IMAGES = auto()
    IS_AN_IMAGE = auto()


def named_images(holder: Resource) -> Iterator[NamedImage]:
    """Those of its pod specs too."""
    is_definition = holder.is_a("CustomResourceDefinition")
    body = holder.body if is_definition else unfolded(holder)
    joined: set[KeyPath] = set()
    for path, node in walk(body):
        if is_definition and "default" not in path:  # its descriptions have examples
            continue
        if isinstance(node, dict):
            image, parts = _joined(node, last_key(path))
            joined.update((*path, part) for part in parts)
            for each in filter(None, (image, *(i for key in node for _, i in _in_text(key)))):
                yield NamedImage(each, holder, format_key(path))
        elif isinstance(node, str) and path not in joined:
            label = _label(body, path)
            for flag, image in _in_value(_filled_in(node), label or last_key(path), path):
                yield NamedImage(
                    image.removesuffix(_SOME_TAG),
                    holder,
                    flag or label or format_key(path),
                    is_passed=bool(flag or label),
                    is_in_a_container=str(path[-3:][0]).lower().endswith("containers")
                    or bool(_LISTS_CONTAINERS.search(node)),
                    has_unknown_host=bool(_VARIABLE_HOST.search(node)),
                )


def _filled_in(value: str) -> str:
    """A name whose registry or tag is a variable still names an image."""
    if not {"$", "{", "%"} & set(value):
        return value
    return _VARIABLE_HOST.sub("", _VARIABLE_TAG.sub(_SOME_TAG, value))


def _label(body: Tree, path: KeyPath) -> str:
    """The variable or the flag that this is the value of."""
    *above, last = path
    if last == "value" and isinstance(name := dig(body, *above, "name"), str):
        return name
    before = dig(body, *above, last - 1) if isinstance(last, int) and last else None
    return before if isinstance(before, str) and re.fullmatch(r"--?[\w.-]+", before) else ""


def _in_value(value: str, key: str, path: KeyPath) -> Iterator[tuple[str, str]]:
    if not ("/" in value or ":" in value or "=" in value or " " in value or value in _OFFICIAL):
        return
    hint = _hint(key)
    if hint is _Hint.NOTHING and is_sensitive((key,)) and not _is_unmistakable(value):
        return
    if path[-2:-1] == ("images",) and not re.search("(?i)registry|repo|hub|prefix|secret", key):
        hint = _Hint.IS_AN_IMAGE
    if hint is _Hint.NOTHING and any(_hint(str(each)) is _Hint.IS_AN_IMAGE for each in path[-2:]):
        hint = _Hint.CONCERNS_IMAGES
    items = [each.strip() for each in value.split(",")]
    if all(_is_an_image(each, hint) for each in items):
        yield from (("", each) for each in items)
    else:
        yield from _in_text(value)


def _in_text(content: str) -> Iterator[tuple[str, str]]:
    """Each image, after the flag that it is given to if there is one."""
    if "/" not in content and "image" not in content.lower():
        return
    content = _COMMENT.sub("", content).replace("docker://", "")
    found = {}
    for flag, key, value in _ASSIGNMENT.findall(content):
        if _is_an_image(value, _hint(flag or key)):
            found[value] = flag
    for token in _TOKEN.findall(content):
        if "/" in token and _is_an_image(image := token.rstrip(".:"), _Hint.NOTHING):
            found.setdefault(image, "")
    yield from ((flag, image) for image, flag in found.items())


def _hint(key: str) -> _Hint:
    if "im" not in key.lower():
        return _Hint.NOTHING
    words = [each.lower() for each in _WORDS.findall(key)]
    if _NAMES_AN_IMAGE.fullmatch(" ".join(words)):
        return _Hint.IS_AN_IMAGE
    return _Hint.CONCERNS_IMAGES if {"image", "images"} & set(words) else _Hint.NOTHING


def _is_an_image(value: str, hint: _Hint) -> bool:
    if (reference := parsed(value)) is None or _NO_CONTAINER_IMAGE.fullmatch(value):
        return False
    has_path, is_tagged = "/" in value, has_tag(value)
    if reference.digest:
        return True
    if hint is _Hint.IS_AN_IMAGE:
        return bool(re.search("[a-z]", reference.path.removeprefix("library/"))) and (
            has_path or is_tagged or value in _OFFICIAL
        )
    if (
        hint is _Hint.CONCERNS_IMAGES
        and is_tagged
        and (has_path or _RELEASE_TAG.fullmatch(reference.tag))
    ):
        return True
    if not (has_path and is_tagged):
        return False
    has_host = value.startswith(f"{reference.host}/")
    if has_host and (_LIKE_A_REGISTRY.fullmatch(reference.host) or _is_unmistakable(value)):
        return True
    if has_host and (reference.host.islower() or "[" in value):
        return bool(_ANY_TAG.fullmatch(reference.tag)) and not _NO_REGISTRY.fullmatch(
            reference.host
        )
    return not has_host and bool(_RELEASE_TAG.fullmatch(reference.tag))


def _is_unmistakable(value: str) -> bool:
    """A host, a path and a version, which no password is likely to be."""
    shape = r"[a-z0-9-]+[.:][a-z0-9.:-]+/\S+(:v?[0-9]+\.[0-9]\S*|:latest|@sha256:\w+)"
    return bool(re.fullmatch(shape, value) and parsed(value))


def _joined(fields: Tree, key: str) -> tuple[str, list[str]]:
    """An image that is written in parts, and the fields that its name is made of."""
    if fields.keys().isdisjoint((*_NAME_PARTS, "tag", *_PREFIXED_PARTS)):
        return "", []
    spelt = {_PREFIXED_PARTS.get(name, name): name for name in fields}
    scalars = (pair for pair in spelt.items() if type(fields[pair[1]]) in (str, int, float))
    written = {part: str(fields[name]) for part, name in scalars if fields[name]}
    is_hinted = _hint(key) is _Hint.IS_AN_IMAGE or "image" in written or "imageRepository" in fields
    own = [name for name in _NAME_PARTS if name in written] or ["name"] * is_hinted
    names = [name for name in (*_HOST_PARTS, *own) if name in written]
    image = "/".join(written[name] for name in names)
    tag = written.get("tag") or (written.get("version", "") if is_hinted else "")
    if tag and not has_tag(image):
        image += ("@" if ":" in tag else ":") + tag
    is_in_parts = bool(own) and own[-1] in written and image != written.get("image")
    is_likely = is_hinted or (bool(tag) and "/" in image)
    is_one = is_in_parts and is_likely and _is_an_image(image, _Hint.IS_AN_IMAGE)
    # With a host of its own, `image` is whole, and the other fields mean something else.
    is_whole = bool(re.match(r"[^/]*[.:][^/]*/", written.get("image", ""))) and len(names) > 1
    return (image, [spelt[each] for each in names]) if is_one and not is_whole else ("", [])
