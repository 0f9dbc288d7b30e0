"""An image's own file name, to show and to download it by."""

import re
import unicodedata
from urllib.parse import quote, unquote

from shapecrawl_search.model.catalogue import ListedImage
from shapecrawl_vision.files.header import format_name
from shapecrawl_web.image_urls import IMAGE_SUFFIX, file_path

_MOST_BYTES = 200


def file_name(listed: ListedImage) -> str:
    """Decoded, and ending as its content demands. An image that has no name goes by its hash."""
    image = listed.image
    names = (_last_part(url) for url in listed.appearances.urls if not url.startswith("data:"))
    name = next(filter(None, names), image.id)
    suffix = re.search(rf"{IMAGE_SUFFIX}$", name, re.IGNORECASE)
    stem = name[: suffix.start()] if suffix else name
    ending = suffix[0] if suffix and format_name(suffix[0]) == image.format else f".{image.format}"
    return stem.encode()[:_MOST_BYTES].decode(errors="ignore") + ending


def attachment(name: str) -> str:
    """A Content-Disposition as in RFC 6266: the plain name is for clients that cannot read the other."""
    plain = re.sub(r"[^\w .()-]", "_", name, flags=re.ASCII)
    return f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"


def _last_part(url: str) -> str:
    name = (unquote(url) if url.startswith("file:") else file_path(url)).rpartition("/")[2]
    # Control characters include those that turn text round, and so could disguise the ending.
    visible = "".join(letter for letter in name if unicodedata.category(letter) not in ("Cc", "Cf", "Cs"))
    return re.sub(r'[\\:*?"<>|]', "_", visible).strip(" .")
