"""Images whose bytes are in the page: `data:` URLs, and drawings once they are written out as files."""

import base64
import re
from collections.abc import Iterable
from urllib.parse import unquote_to_bytes

from shapecrawl_schemas.urls import MAX_INLINE_BYTES
from shapecrawl_vision.base.errors import ImageError
from shapecrawl_vision.files.header import open_image, probe
from shapecrawl_web.image_urls import inline_url

LARGEST_ICON = 48
"""Pixels of the longer side."""
THICKEST_LINE = 8
# A file of one colour packs so well that a larger one need not be decoded.
_BLANK_BYTES, _BLANK_PIXELS = 16_384, 4_000_000
_DRAWS = re.compile(
    rb"<(?:path|polygon|polyline|circle|ellipse|line|text|image|use)\b|<rect\b.*<rect\b", re.S
)
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/]")


class InlineImages:
    def __init__(self, holder: str) -> None:
        self._holder = holder
        self._files: dict[str, bytes] = {}
        self._of_data: dict[str, str | None] = {}
        self.too_large: dict[str, None] = {}
        """The URLs of those that no record has room for."""

    def of_data(self, reference: str) -> str | None:
        """None for an icon, a spacer, or what is no image."""
        if reference not in self._of_data:
            body = _decoded(reference)
            self._of_data[reference] = self.keep(body) if _is_picture(body) else None
        return self._of_data[reference]

    def keep(self, body: bytes) -> str | None:
        url = inline_url(self._holder, body)
        if len(body) > MAX_INLINE_BYTES:
            self.too_large[url] = None
            return None
        self._files[url] = body
        return url

    def files_of(self, urls: Iterable[str]) -> dict[str, bytes]:
        return {url: self._files[url] for url in urls if url in self._files} if self._files else {}


def has_a_pictures_size(width: float, height: float) -> bool:
    return max(width, height) > LARGEST_ICON and min(width, height) > THICKEST_LINE


def _decoded(reference: str) -> bytes:
    label, _, data = reference.partition(",")
    body = unquote_to_bytes(data.encode(errors="replace"))
    if not label.rstrip().lower().endswith("base64"):
        return body
    letters = _NOT_BASE64.sub(b"", body)
    return base64.b64decode(letters + b"==") if len(letters) % 4 != 1 else b""


def _is_picture(body: bytes) -> bool:
    try:
        info = probe(body)
        if not has_a_pictures_size(info.width, info.height):
            return False
        if info.format == "svg":
            return bool(_DRAWS.search(body))
        if len(body) > _BLANK_BYTES or info.width * info.height > _BLANK_PIXELS:
            return True
        with open_image(body) as opened:
            return opened.image.convert("RGBA").getcolors(1) is None
    except ImageError:
        return False
