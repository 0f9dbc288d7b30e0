"""What a value in a page looks like: an image's address, a template for one, or neither."""

import re
from functools import lru_cache

from shapecrawl_parser.images.srcset import is_srcset
from shapecrawl_web.image_urls import IMAGE_SUFFIX

_FILE = re.compile(
    rf"[^/]{IMAGE_SUFFIX}(?:$|[?#&/!@:])|[?&](?:fm|format|ext)=(?:jpe?g|png|webp|avif|gif)\b", re.IGNORECASE
)
_ADDRESS = re.compile(r"(?:https?://|\.{0,2}/)[^\s<>\"]+", re.IGNORECASE)
_OTHER_FILE = re.compile(r"\.(?:html?|m?js|css|json|xml|pdf|zip|mp[34]|webm|ogg|m3u8|woff2?)$", re.IGNORECASE)
_NO_REFERENCE = re.compile(r"[<>\"\n]|^\w+\(")
# A space in a folder's name is believed only of what starts as an address, and holds no second one.
_SPACED_FOLDER = re.compile(r"\s.*/")
_ONE_ADDRESS = re.compile(r"(?:https?://|\.{0,2}/)(?!.*\s(?:https?:|\.{0,2}/))", re.IGNORECASE)
_SEPARATOR = re.compile(r"\||[,;](?=\s*(?:https?:)?/)")
_SIZE = "(?i:width|height|size)"
# Each choice starts with a fixed character, which makes the search quick.
_TEMPLATE = re.compile(
    r"""\{|\}|%7[bB][\w.-]+%7[dD]|<%|\[\[|'\s*\+|"\s*\+|\+\s*['"]|%s[./]|/\*\."""
    rf"|__{_SIZE}__|%{_SIZE}%|/:{_SIZE}\b|/\[{_SIZE}\]"
)
_JSON_LIST = re.compile(r"""\s*\[["'\d]""")
# Braces that belong to the address: round a GUID, or in the query of a service that draws formulas.
_GUID = re.compile(r"(?:\{|%7b)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?:\}|%7d)", re.IGNORECASE)
_FORMULA = re.compile(r"(?:\\|%5c)[a-z]{2}|(?:\^|%5e)(?:\{|%7b)", re.IGNORECASE)
_LARGE = re.compile(r"orig|full|large|big|zoom|hi(?:gh)?[-_]?res|retina|2x|max(?![a-z])")
_SMALL = re.compile(
    r"thumb|small|tiny|mini|medium|low[-_]?(?:res|src)|lqip|preview|mobile|fallback|error|hover|dark"
)
_LONGEST = 4096


def names_a_file(value: str) -> bool:
    """Whether it is a reference that ends as an image file does, and no sentence or markup about one."""
    if len(value) > _LONGEST or not _FILE.search(value) or _NO_REFERENCE.search(value):
        return False
    return not _SPACED_FOLDER.search(value) or bool(_ONE_ADDRESS.match(value))


def files_listed(value: str) -> list[str]:
    """The files of `/a.jpg, /b.jpg` or `a.jpg|b.jpg`. Empty for anything else, such as one file."""
    parts = _SEPARATOR.split(value)
    if len(parts) < 2 or "url(" in value:
        return []
    files = [part.strip() for part in parts]
    return files if all(names_a_file(file) and not is_srcset(file) for file in files) else []


def is_address(value: str) -> bool:
    """Whether it is a URL or a path, and may be an image's."""
    return bool(_ADDRESS.fullmatch(value)) and not _OTHER_FILE.search(value.partition("?")[0])


def is_template(value: str) -> bool:
    """Or JSON, or a piece of script. Such a value means something only once a script has worked on it."""
    if not _TEMPLATE.search(value):
        return bool(_JSON_LIST.match(value))
    path, _, query = value.partition("?")
    return bool(_TEMPLATE.search(_GUID.sub("", path if _FORMULA.search(query) else value)))


@lru_cache(maxsize=1024)
def size_named(name: str) -> int:
    """1 if an attribute or a key is named for a better rendition, and -1 if for a lesser one."""
    name = name.lower()
    return -1 if _SMALL.search(name) else 1 if _LARGE.search(name) else 0
