"""Which bodies a task wants. Servers mislabel files, so a doubtful type is settled by the first bytes."""

import re
from dataclasses import dataclass

from shapecrawl_schemas.urls import Kind
from shapecrawl_vision.probing import looks_like_image

SNIFF_BYTES = 256

_HTML = frozenset({"text/html", "application/xhtml+xml"})
_UNLABELLED = frozenset(
    {"", "*/*", "application/octet-stream", "binary/octet-stream", "application/unknown", "unknown/unknown"}
)
_MAYBE_IMAGE = _HTML | _UNLABELLED | {"text/plain", "application/force-download", "application/x-download"}
_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|!--|(?:html|head|body|title|meta|script|div|h1|p|a)[\s>])", re.I
)


@dataclass(frozen=True, slots=True)
class Wanted:
    kind: Kind
    images: bool

    def by_type(self, media_type: str) -> bool:
        """Whether the body is worth a look."""
        if self.kind == "sitemap":
            return not media_type.startswith(("image/", "audio/", "video/"))
        if self.kind == "page" and (media_type in _HTML or media_type in _UNLABELLED):
            return True
        return self.images and (media_type.startswith("image/") or media_type in _MAYBE_IMAGE)

    def by_start(self, media_type: str, start: bytes) -> bool:
        """Whether the rest is worth reading."""
        return self.is_document(media_type, start) or (self.images and looks_like_image(start))

    def is_document(self, media_type: str, start: bytes) -> bool:
        """Whether it is for the parser, unless it proves to be an image."""
        if self.kind != "page":
            return self.kind == "sitemap"
        return media_type in _HTML or (media_type in _UNLABELLED and bool(_HTML_START.match(start)))
