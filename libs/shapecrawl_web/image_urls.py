"""What an image's URL tells: the file behind a resizer, or that the image lies inside a page."""

import base64
import hashlib
import re
from urllib.parse import unquote

from shapecrawl_web.urls import origin_of, seed_url

IMAGE_SUFFIX = r"\.(?:a?png|avif|bmp|gif|hei[cf]|ico|jfif|jpe?g|svg|tiff?|webp)"

_INLINE = "/#inline-"
_FILE = re.compile(rf"[^?#]*?[^/?#]{IMAGE_SUFFIX}(?=$|[/?#@&])", re.IGNORECASE)
_WRAPPED = re.compile(r"/(https?:/.*)")
# How "http" begins in base64.
_ENCODED = re.compile(r"/(aHR0c[\w/-]+)")
# The same in hexadecimal, as Camo's proxies write it.
_HEXADECIMAL = re.compile(r"/(68747470(?:[0-9a-f]{2})+)$")


def inline_url(holder: str, body: bytes) -> str:
    """The name of an image that a page or sheet holds. No fetched URL has a fragment, so none is like it."""
    return origin_of(holder) + _INLINE + hashlib.sha256(body).hexdigest()[:32]


def is_inline(url: str) -> bool:
    return _INLINE in url


def typed_url(typed: str) -> str:
    """Like `seed_url`, but an inline image keeps its fragment."""
    origin, mark, digest = typed.strip().partition(_INLINE)
    return origin_of(seed_url(origin)) + mark + digest if mark else seed_url(typed)


def resized_file(url: str) -> str | None:
    """The reference to an image that a resizer's URL holds, in its query or its path."""
    path, _, query = url.partition("?")
    for pair in query.split("&") if query else ():
        value = unquote(unquote(pair.partition("=")[2]))
        # Beside a file of its own name, a parameter rather names a watermark or a fallback.
        if _FILE.match(value) and (not _FILE.fullmatch(path) or pair.startswith(("url=", "src="))):
            return value
    if wrapped := _WRAPPED.search(unquote(path)):
        return wrapped[1]
    if spelt := _HEXADECIMAL.search(path):
        return bytes.fromhex(spelt[1]).decode(errors="replace")
    if encoded := _ENCODED.search(path):
        letters = encoded[1].replace("/", "")
        if letters.isascii() and len(letters) % 4 != 1:
            return base64.urlsafe_b64decode(letters + "==").decode(errors="replace")
    return None


def file_path(url: str) -> str:
    """The unescaped URL of the file itself, without a query or what a resizer adds."""
    if is_inline(url):
        return url.partition("#")[0]
    path = unquote(re.split("[?#]", resized_file(url) or url, maxsplit=1)[0])
    origin = origin_of(path)
    file = _FILE.match(path, len(origin)) if origin else None
    return path[: file.end()] if file else path
