"""The pages and images that a sitemap or a feed lists, one entry at a time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from io import BytesIO

from lxml import etree

from shapecrawl_parser.html.dom import Element
from shapecrawl_parser.html.text import tidy
from shapecrawl_parser.images.extract import MAX_LABEL_LENGTH
from shapecrawl_parser.sitemaps.files import SitemapFile
from shapecrawl_schemas.pages import Link, PageImage
from shapecrawl_web.urls import canonical_link, resolve

_ENTRY_OF = {"urlset": "url", "sitemapindex": "sitemap", "rss": "item", "RDF": "item", "feed": "entry"}
_DAY = 86_400.0
_PERIODS = {
    "always": 60.0,
    "hourly": 3600.0,
    "daily": _DAY,
    "weekly": 7 * _DAY,
    "monthly": 30 * _DAY,
    "yearly": 365 * _DAY,
    "never": 3650 * _DAY,
}
_DATES = ("lastmod", "updated", "pubDate", "published", "date")
_LINE = re.compile(rb"[^\r\n]+")
_AMPERSAND = re.compile(
    rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!#[0-9]+;|#x[0-9a-fA-F]+;)(?:(amp|lt|gt|quot|apos);)?", re.DOTALL
)
_NUMBERED = {b"lt": b"&#60;", b"gt": b"&#62;", b"quot": b"&#34;", b"apos": b"&#39;"}


def entries(file: SitemapFile, base: str) -> Iterator[Link | PageImage]:
    if file.form == "text":
        yield from _lines(file)
        return
    for entry in _elements(file.data, _ENTRY_OF[file.form]):
        fields = _fields(entry)
        reference = _reference(entry, fields, file.form)
        url = canonical_link(reference, base) if reference else None
        if not url:
            continue
        yield Link(
            url,
            kind="sitemap" if file.form == "sitemapindex" else None,
            modified_at=next((_time(fields[name]) for name in _DATES if name in fields), None),
            changes_every=_PERIODS.get(fields.get("changefreq", "").lower()),
            priority=_priority(fields.get("priority")),
        )
        if "image" in fields:
            yield from _images(entry, url, base)


def _lines(file: SitemapFile) -> Iterator[Link]:
    for line in _LINE.finditer(file.data):
        halved = file.cut and line.end() == len(file.data)
        if not halved and (url := canonical_link(line[0].decode(errors="replace"))):
            yield Link(url)


def _elements(data: bytes, name: str) -> Iterator[Element]:
    # Without what follows the last tag, a file that was cut off yields no half URL.
    data = data[: data.rfind(b">") + 1]
    # Sites forget to escape a query's &. This also turns every declared entity into plain text.
    # Characters go by number, because after its first error libxml2 drops even `&amp;`.
    data = _AMPERSAND.sub(lambda found: found[1] or _NUMBERED.get(found[2], b"&#38;"), data)
    parser = etree.iterparse(
        BytesIO(data),
        recover=True,
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    with suppress(etree.XMLSyntaxError):
        for _, element in parser:
            if element.tag.endswith(name) and _name(element) == name:
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]


def _name(element: Element) -> str:
    """Without namespace or undeclared prefix, since sitemaps get both wrong."""
    return element.tag.rpartition("}")[2].rpartition(":")[2]


def _fields(entry: Element) -> dict[str, str]:
    fields: dict[str, str] = {}
    for child in entry.iterchildren("*"):
        name = _name(child)
        fields[name] = fields.get(name) or (child.text or "").strip()
    return fields


def _reference(entry: Element, fields: dict[str, str], form: str) -> str | None:
    if form == "feed":
        links = (
            link for link in entry.iterchildren("{*}link") if link.get("rel", "alternate") == "alternate"
        )
        return next((link.get("href") for link in links), None)
    if form in ("rss", "RDF"):
        guid = fields.get("guid", "")
        permanent = guid.startswith("http") and entry.find("guid[@isPermaLink='false']") is None
        return fields.get("link") or (guid if permanent else None)
    return fields.get("loc") or (entry.text or "").strip()


def _images(entry: Element, page: str, base: str) -> Iterator[PageImage]:
    for child in entry.iterchildren("*"):
        fields = _fields(child) if _name(child) == "image" else {}
        if fields.get("loc") and (url := canonical_link(fields["loc"], base)):
            written = resolve(fields["loc"], base) or url
            yield PageImage(
                url=url,
                written={url: written} if written != url else None,
                caption=tidy(fields.get("caption"), MAX_LABEL_LENGTH),
                title=tidy(fields.get("title"), MAX_LABEL_LENGTH),
                licence=canonical_link(fields.get("license", "")),
                page=page,
            )


def _time(written: str) -> float | None:
    if re.fullmatch(r"\d{4}(-\d\d)?", written):
        written = f"{written}-01-01"[:10]
    for read in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = read(written)
            return max(0.0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return None


def _priority(written: str | None) -> float | None:
    try:
        return float(written) if written and 0 <= float(written) <= 1 else None
    except ValueError:
        return None
