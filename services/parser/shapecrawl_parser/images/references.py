"""What a value in a page looks like: an image's address, a template for one, or neither."""

import re
from functools import lru_cache

from shapecrawl_web.image_urls import IMAGE_SUFFIX

_FILE = re.compile(
    rf"[^/]{IMAGE_SUFFIX}(?:$|[?#&/!@:])|[?&](?:fm|format|ext)=(?:jpe?g|png|webp|avif|gif)\b", re.IGNORECASE
)
_ADDRESS = re.compile(r"(?:https?://|\.{0,2}/)[^\s<>\"]+", re.IGNORECASE)
_OTHER_FILE = re.compile(r"\.(?:html?|m?js|css|json|xml|pdf|zip|mp[34]|webm|ogg|m3u8|woff2?)$", re.IGNORECASE)
_NO_REFERENCE = re.compile(r"[<>\"\n]|\s.*/|^\w+\(")
_TEMPLATE = re.compile(r"""[{}]|%7b[\w.-]+%7d|<%|\[\[|^\s*\[["'\d]|['"]\s*\+|\+\s*['"]""", re.IGNORECASE)
_LARGE = re.compile(r"orig|full|large|big|zoom|hi(?:gh)?[-_]?res|retina|2x|max(?![a-z])")
_SMALL = re.compile(
    r"thumb|small|tiny|mini|medium|low[-_]?(?:res|src)|lqip|preview|mobile|fallback|error|hover"
)
_LONGEST = 4096


def names_a_file(value: str) -> bool:
    """Whether it is a reference that ends as an image file does, and no sentence or markup about one."""
    return len(value) <= _LONGEST and bool(_FILE.search(value)) and not _NO_REFERENCE.search(value)


def is_address(value: str) -> bool:
    """Whether it is a URL or a path, and may be an image's."""
    return bool(_ADDRESS.fullmatch(value)) and not _OTHER_FILE.search(value.partition("?")[0])


def is_template(value: str) -> bool:
    """Or JSON, or a piece of script. Such a value means something only once a script has worked on it."""
    return bool(_TEMPLATE.search(value))


@lru_cache(maxsize=1024)
def size_named(name: str) -> int:
    """1 if an attribute or a key is named for a better rendition, and -1 if for a lesser one."""
    name = name.lower()
    return -1 if _SMALL.search(name) else 1 if _LARGE.search(name) else 0
