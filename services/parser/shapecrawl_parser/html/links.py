"""The links of a page: what their URLs mean, where they lead and how promising each looks."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from urllib.parse import quote

from shapecrawl_parser.html.dom import Element
from shapecrawl_parser.html.text import PageText, Span, tidy
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_schemas.pages import Link
from shapecrawl_web.relevance import Subject
from shapecrawl_web.urls import MAX_URL_LENGTH, canonical, canonical_link, resolve, without_index, without_www

_MAX_KNOWN = 50_000
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# Most references are plain paths, which need neither parsing nor escaping.
_PLAIN_PATH = re.compile(r"(/?|(?:\.\./)+)((?:[\w-][\w.-]*+/?)+)#?", re.ASCII)


class References:
    def __init__(self, text: PageText, url: str, encoding: str) -> None:
        self.page = canonical_link(url)
        written = (span.element.get("href") for span in text.tagged("base"))
        base = next((href for href in written if href is not None), "")
        self._base = (base and resolve(base, url)) or url
        self._legacy_encoding = None if encoding.startswith("utf") else encoding
        self._folders: dict[str, str | None] = {}
        self._known: dict[str, str | None] = {}
        self._written: dict[str, str] = {}

    def url_of(self, reference: str) -> str | None:
        # Many links of a page differ only after the #. It stays, since a space before it counts.
        reference = reference[: reference.find("#") + 1] or reference
        try:
            return self._known[reference]
        except KeyError:
            if len(self._known) >= _MAX_KNOWN:
                self._known.clear()
            return self._known.setdefault(reference, self._canonical(reference))

    def as_written(self, urls: Iterable[str]) -> dict[str, str] | None:
        """The page's own spelling of those that it spells otherwise, since a signature may cover it."""
        return {url: self._written[url] for url in urls if url in self._written} or None

    def _canonical(self, reference: str) -> str | None:
        plain = _PLAIN_PATH.fullmatch(reference)
        if plain:
            start, path = plain.groups()
            if start not in self._folders:
                self._folders[start] = canonical_link(start or "./", self._base)
            folder = self._folders[start]
            return folder + path if folder and len(folder) + len(path) <= MAX_URL_LENGTH else None
        written = resolve(self._with_encoded_query(reference), self._base)
        url = canonical(written) if written else None
        if not url or not written or len(url) > MAX_URL_LENGTH:
            return None
        if url != written and len(self._written) < _MAX_KNOWN:
            self._written.setdefault(url, written)
        return url

    def _with_encoded_query(self, reference: str) -> str:
        """Browsers send the query in the page's own encoding, and only the path in UTF-8."""
        if self._legacy_encoding is None or reference.isascii():
            return reference
        path, mark, query = reference.partition("?")
        return path + mark + _NOT_ASCII.sub(self._escaped, query)

    def _escaped(self, run: re.Match[str]) -> str:
        return quote(run[0], encoding=self._legacy_encoding, errors="xmlcharrefreplace")


MAX_ANCHOR_LENGTH = 200
_CONTEXT_REACH = 120

_LEADING = frozenset(("a", "area", "iframe", "link", "meta"))
_NAVIGATION = frozenset(
    ("next", "prev", "previous", "first", "last", "up", "home", "start", "top", "index", "contents")
)
_REFRESH = re.compile(
    r"""\s*[\d.]+[\s;,]+(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))""", re.IGNORECASE | re.DOTALL
)
_IMAGE_SUFFIXES = (
    ".avif",
    ".heic",
    ".heif",
    ".bmp",
    ".gif",
    ".jfif",
    ".jpeg",
    ".jpg",
    ".png",
    ".svg",
    ".tif",
    ".tiff",
    ".webp",
)
# A wiki's File:Cat.jpg is a page about the image.
_WIKI_NAMESPACE = re.compile(r"(?:[a-z]|%[89a-f][0-9a-f])+(?::|%3a)")


def targets(text: PageText, references: References) -> Iterator[tuple[Span, str]]:
    """Each element that leads away from the page, with its canonical URL."""
    for span in text.spans:
        if span.tag not in _LEADING:
            continue
        reference = span.node.attr("href") if span.tag == "a" else _reference(span.tag, span.element)
        if reference is not None and (url := references.url_of(reference)) and url != references.page:
            yield span, url


def as_crawled(url: str, settings: CrawlSettings) -> str:
    """A page's URL under the crawl's own rules."""
    if settings.drop_www:
        url = without_www(url)
    return without_index(url) if settings.drop_index else url


def by_relation(text: PageText) -> defaultdict[str, list[Span]]:
    """The links under each word of their `rel`."""
    related = defaultdict(list)
    for tag in ("link", "a", "area"):
        for span in text.tagged(tag):
            rel = span.node.attr("rel")
            if rel:
                for word in rel.lower().replace(",", " ").split():
                    related[word].append(span)
    return related


def names_an_image(url: str) -> bool:
    name = url.partition("?")[0].rpartition("/")[2].lower()
    return name.endswith(_IMAGE_SUFFIXES) and not _WIKI_NAMESPACE.match(name)


def describe_link(url: str, spans: list[Span], text: PageText, subject: Subject | None) -> Link:
    """One link for all the places that lead to a URL: the best anchor, and the best surroundings."""
    if subject is None:
        for span in spans:
            anchor = anchor_text(span, text)
            if anchor:
                return Link(url, anchor)
        return Link(url)
    link = Link(url)
    for span in spans:
        anchor = anchor_text(span, text)
        score = round(subject.similarity(anchor), 4)
        if score > link.score or not link.text:
            link.text, link.score = anchor, score
        if span.tag not in ("link", "meta"):
            link.context = max(link.context, round(subject.similarity(text.around(span, _CONTEXT_REACH)), 4))
    return link


def anchor_text(span: Span, text: PageText) -> str:
    shown = text.inside(span, MAX_ANCHOR_LENGTH)
    if shown:
        return shown
    node = span.node
    images = islice(node.iter_elements(("img", "area"), include_self=True), 3)
    alts = " ".join(image.attr("alt") or "" for image in images)
    return tidy(alts.strip() or node.attr("title") or node.attr("aria-label"), MAX_ANCHOR_LENGTH)


def _reference(tag: str, element: Element) -> str | None:
    if tag == "area":
        return element.get("href", element.get("src"))  # A frame stands as an area.
    if tag == "iframe":
        return element.get("src")
    if tag == "link" and not _NAVIGATION.isdisjoint(element.get("rel", "").lower().split()):
        return element.get("href")
    if tag == "meta" and element.get("http-equiv", "").lower() == "refresh":
        refresh = _REFRESH.match(element.get("content", ""))
        return "".join(refresh.groups("")) if refresh else None
    return None
