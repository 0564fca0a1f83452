"""Tells a registry's refusal from other failed pulls, as containerd, CRI-O and Docker word them."""

import re

from kindpull._objects.images import parsed
from kindpull._objects.known_registries import has_only_public_images

_MIRRORS = re.compile(r"(?s)\(mirrors also failed: .*?\]\): ")
"""CRI-O puts its mirrors' errors before that of the image's own registry, which decides."""
_OLD_DOCKER = "not found: does not exist or no pull access", "access denied"
_NAMES = re.compile(
    r'(image|reference) \\*"[^"]*"|manifest \S+ in |\[manifests \S+\]'
    r"|(?<!\S)(?!username/password|i/o)[^\s/]*/\S*[^\s:,\]]"
)
"""These are images, tags and URLs, which may hold any word."""
_OTHER_CAUSE = re.compile(
    r"not found|(manifest|name|blob)[ _]unknown|no match(ing manifest| for platform)|no image found"
    r"|too ?many ?requests|rate limit|(rate|quota|qps) exceeded|status ?(code)?:? (404|429|5\d\d)\b"
    r"|\b5\d\d \(?(internal server|bad gateway|service unavailable|gateway time)"
    r"|i/o timeout|handshake timeout|deadline exceeded|connection (refused|reset)|no such host"
    r"|proxy authentication"
)
_FROM_ELSEWHERE = re.compile(r"/blobs/|ing blob|image configuration|<html|<!doctype")
"""A 403 for a layer, or with a web page, is from a store or a firewall."""
_CODE = r"(?:^|[:=,] |[\[\n]){}(?=: |[,;\]\n]|\s*$)"
"""A registry's error code stands by itself, unlike the word in `permission denied`."""
_STATUS = r"\b{0} \(?{1}|(?:status ?(?:code)?|registry|http|:):? {0}\b"
_STATUS_403 = re.compile(_STATUS.format(403, "forbidden"))
_UNAUTHORIZED = re.compile(
    rf"{_STATUS.format(401, 'unauthorized')}|{_CODE.format('unauthorized')}"
    r"|authentication (is )?required|invalid username/password|incorrect username or password"
    r"|no basic auth credentials|bad credentials"
)
_DENIED = re.compile(
    rf"{_STATUS_403.pattern}|{_CODE.format('denied')}|access (denied|forbidden)|insufficient_scope"
    r"|authorization failed|resource is (denied|not authorized)"
)


def is_refusal(message: str, image: str) -> bool:
    """The kubelet joins the errors of every login that it tried, and all must be refusals."""
    whole = _MIRRORS.sub("", message.lower())
    words = _NAMES.sub("_", whole.replace(*_OLD_DOCKER))
    if _OTHER_CAUSE.search(words) or not parsed(image):
        return False
    is_public = has_only_public_images(image)
    if _STATUS_403.search(words) and (is_public or _FROM_ELSEWHERE.search(whole)):
        return False
    return bool(_UNAUTHORIZED.search(words) or (not is_public and _DENIED.search(words)))
