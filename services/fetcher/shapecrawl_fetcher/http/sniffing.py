"""Which bodies a task wants. Servers mislabel files, so a doubtful type is settled by the first bytes."""

import codecs
import re
from dataclasses import dataclass

from shapecrawl_schemas.urls import Kind
from shapecrawl_vision.files.header import looks_like_image

SNIFF_BYTES = 256
SITEMAP_BYTES = 50 * 2**20

_HTML = frozenset({"text/html", "application/xhtml+xml"})
_UNLABELLED = frozenset(
    {"", "*/*", "application/octet-stream", "binary/octet-stream", "application/unknown", "unknown/unknown"}
)
_MAYBE_SITEMAP = re.compile(
    r"text/plain|(text|application)/(xml|(rss|atom|rdf)\+xml|(x-)?g(un)?zip(-compressed)?)"
)
_SITEMAP_START = re.compile(rb"\x1f\x8b|(?:\xef\xbb\xbf)?\s*<(?:\?xml|urlset|sitemapindex|rss|feed|rdf:RDF)")
_BINARY_SITEMAP_STARTS = (b"\x1f\x8b", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_HTML_ROOT = re.compile(
    rb"(?:\xef\xbb\xbf)?(?>\s|<\?xml.*?>|<!--.*?-->)*+<(?:!doctype html|html[\s>])", re.I | re.DOTALL
)
_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|!--|(?:html|head|body|title|meta|script|div|h1|p|a)[\s>])", re.I
)


def may_be_html(media_type: str) -> bool:
    return media_type in _HTML or media_type in _UNLABELLED or media_type.startswith("text/")


def is_html(media_type: str, start: bytes) -> bool:
    """By its label or its start, since a stand-in page may get the type of the file that was asked for."""
    labelled_so = media_type in _HTML or _HTML_START.match(start)
    return bool(_HTML_ROOT.match(start) or (labelled_so and not looks_like_image(start)))


def may_be_image(body: bytes) -> bool:
    """Most bodies are pages, which are told far more quickly."""
    return not _HTML_ROOT.match(body, 0, SNIFF_BYTES) and looks_like_image(body)


@dataclass(frozen=True, slots=True)
class Wanted:
    kind: Kind
    images: bool
    seed: bool = False
    """People also seed a crawl with a sitemap or a feed."""

    def by_type(self, media_type: str) -> bool:
        """Whether the body is worth a look."""
        if self.may_be_sitemap(media_type):
            return True
        if self.kind == "page" and (media_type in _HTML or media_type in _UNLABELLED):
            return True
        # Any type may hide an image. But a link to a film or a stream is believed, as it may start slowly.
        return self.images and (self.kind == "image" or not media_type.startswith(("video/", "audio/")))

    def may_be_sitemap(self, media_type: str) -> bool:
        labelled_so = media_type in _UNLABELLED or bool(_MAYBE_SITEMAP.fullmatch(media_type))
        return self.kind == "sitemap" or (self.seed and labelled_so)

    def by_start(self, media_type: str, start: bytes) -> bool:
        """Whether the rest is worth reading."""
        if self.is_document(media_type, start):
            return True
        is_image = looks_like_image(start) and not is_html(media_type, start)
        return self.images and self.kind != "sitemap" and is_image

    def is_document(self, media_type: str, start: bytes) -> bool:
        """Whether it is for the parser, unless it proves to be an image."""
        if self.is_sitemap(media_type, start):
            return True
        html = media_type in _HTML or (media_type in _UNLABELLED and bool(_HTML_START.match(start)))
        return self.kind == "page" and html

    def is_sitemap(self, media_type: str, start: bytes) -> bool:
        """Whether it may be one. The parser has the last word."""
        if self.kind == "sitemap":
            return start.startswith(_BINARY_SITEMAP_STARTS) or b"\0" not in start[:SNIFF_BYTES]
        if not self.may_be_sitemap(media_type) or looks_like_image(start):
            return False
        return media_type.endswith("xml") or bool(_SITEMAP_START.match(start))
