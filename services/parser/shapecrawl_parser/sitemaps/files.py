"""Whether a body is a sitemap, and its bytes without gzip, BOM or leading space."""

import re
import zlib
from gzip import GzipFile
from io import BytesIO
from typing import NamedTuple

from w3lib.encoding import read_bom

MAX_SITEMAP_BYTES = 64 * 2**20
_HEAD = 16_384
_ROOT = re.compile(
    rb"(?>(?:\s++|<!--.*?-->|<\?[^>]*>|<!(?!--)[^>]*>|\]\s*>)*)<(?:[\w.-]+:)?([\w-]+)", re.DOTALL
)
_XML_ROOTS = (b"urlset", b"sitemapindex", b"rss", b"feed", b"RDF")
_URL_LINE = re.compile(rb"(?>(?:#.*\s+)*)https?://[^\s<>]+[ \t]*(?:[\r\n]|$)", re.IGNORECASE)


class SitemapFile(NamedTuple):
    form: str
    """The name of the XML root, or `text`."""
    data: bytes
    cut: bool
    """It was too large, or its gzip was broken."""


def sitemap_in(body: bytes, expected: bool) -> SitemapFile | None:
    """None for a page. Where a sitemap is `expected`, all that has no markup is a list of URLs."""
    cut = False
    for _ in range(2):
        if body.startswith(b"\x1f\x8b"):
            body, whole = _inflate(body)
            cut = cut or not whole
    encoding, mark = read_bom(body)
    if encoding and mark:
        body = body[len(mark) :].decode(encoding, "replace").encode()
        body = re.sub(rb"\A\s*<\?xml\s[^>]*>", b"", body)
    body = body.lstrip()
    head = body[:_HEAD]
    root = _ROOT.match(head)
    if root:
        return SitemapFile(root[1].decode(), body, cut) if root[1] in _XML_ROOTS else None
    if (expected or _URL_LINE.match(head)) and not re.search(rb"<[a-zA-Z!]", head):
        return SitemapFile("text", body, cut)
    return None


def _inflate(packed: bytes) -> tuple[bytes, bool]:
    """As much as can be had within the limit, and whether that is all."""
    inflated = BytesIO()
    with GzipFile(fileobj=BytesIO(packed)) as file:
        try:
            while chunk := file.read1(min(2**16, MAX_SITEMAP_BYTES - inflated.tell())):
                inflated.write(chunk)
            whole = not file.read(1)
        except (OSError, EOFError, zlib.error):
            whole = False
    return inflated.getvalue(), whole
