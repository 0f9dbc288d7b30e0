"""The files that an element offers for one picture, in the order in which they are to be tried."""

import re
from collections.abc import Iterable, Iterator

from shapecrawl_parser.html.dom import Element, Node
from shapecrawl_parser.html.links import References
from shapecrawl_parser.images.inline import InlineImages
from shapecrawl_parser.images.lazy import Lazy, lazy_offers
from shapecrawl_parser.images.references import is_template
from shapecrawl_parser.images.srcset import Candidate, parse_srcset
from shapecrawl_parser.styles.css import Offer, may_show_images, read_declarations
from shapecrawl_vision.files.header import FORMAT_SPELLINGS, format_name
from shapecrawl_web.image_urls import is_inline

_UNREADABLE = ("jxl", "jp2", "jxr", "vnd.ms-photo")
_PLAIN = frozenset(("src", "alt", "title", "class", "id", "width", "height", "style", "align", "border"))
_PLACEHOLDER = re.compile(
    r"/(?:(?:blank|spacer|pixel|clear|transparent|loading|grey)\.gif"
    r"|(?:1x1|spacer|(?:lazy[-_]?)?placeholder)\.(?:gif|png|svg|jpg))(?:\?|$)"
)
# Only beside a lazy attribute are these signs enough.
_STAND_IN = re.compile(r"(?:\.gif|\.svg|(?:blank|placeholder|loading|loader|lazy|spinner)[^/]*)$", re.I)
_MOST_SOURCES = 50


class Renditions:
    def __init__(self, references: References, formats: Iterable[str]) -> None:
        self._references = references
        self._formats = {format_name(spelling) for spelling in formats}
        self.inline = InlineImages(references.page or "")

    def wanted(self, url: str, media_type: str = "") -> bool:
        """False only if the type or the name shows a format that the crawl cannot use."""
        name = media_type.partition(";")[0].strip().lower().removeprefix("image/")
        name = name or url.partition("?")[0].rpartition(".")[2].lower()
        if self._formats and name in FORMAT_SPELLINGS:
            return FORMAT_SPELLINGS[name] in self._formats
        return name not in _UNREADABLE

    def of_image(self, image: Node) -> list[str]:
        """The URLs of an `<img>` and its `<picture>`, the best first, without placeholders."""
        parent = image.parent
        sources = []
        if isinstance(parent, Node) and parent.tag == "picture":
            sources = parent.find_all("source", limit=_MOST_SOURCES)
        if not sources and _PLAIN.issuperset(image.attrs):
            url = self.url_of(image.attr("src") or "")
            return [url] if url else []
        ranks: list[tuple[tuple[float, ...], str]] = []
        lazy = {element: lazy_offers(element) for element in map(Element, (image, *sources))}
        waits = any(offer.size >= 0 for offers in lazy.values() for offer in offers)
        for element, offers in lazy.items():
            plain = [Lazy(one, 0) for one in _offers(element) if not (waits and _stands_in(one.reference))]
            for number, (one, size) in enumerate([*offers, *plain]):
                if url := self.url_of(one.reference):
                    turn = 0 if number >= len(offers) else -1 if size < 0 else 1
                    wanted = self.wanted(url, element.get("type", ""))
                    ranks.append(((wanted, turn, one.width, one.density, size), url))
        return _best_first(ranks)

    def of_lazy(self, element: Element) -> list[str]:
        """Of an element that is no image."""
        return _best_first(
            ((self.wanted(url), one.width, one.density, size), url)
            for one, size in lazy_offers(element)
            if (url := self.url_of(one.reference))
        )

    def of_offers(self, offers: Iterable[Offer]) -> list[str]:
        return _best_first(
            ((self.wanted(url, offer.media_type), offer.density), url)
            for offer in offers
            if (url := self.url_of(offer.reference))
        )

    def of_background(self, element: Element) -> Iterator[list[str]]:
        """For each layer of an element's background, its URLs, the best first."""
        style = element.get("style", "")
        if may_show_images(style) and not (element.tag != "img" and waits_for_a_script(element)):
            for shown in read_declarations(style):
                urls = self.of_offers(shown.offers)
                # Behind an image, it is the blurred preview that shows until the file has come.
                if urls and not (element.tag == "img" and is_inline(urls[0])):
                    yield urls

    def url_of(self, reference: str) -> str | None:
        reference = reference.strip()
        if reference[:5].lower() == "data:":
            return self.inline.of_data(reference)
        if not reference or reference[0] == "#" or is_template(reference):
            return None
        url = self._references.url_of(reference)
        return url if url and url != self._references.page and not _PLACEHOLDER.search(url) else None


def waits_for_a_script(element: Element) -> bool:
    return not _PLAIN.issuperset(element.keys()) and any(offer.size >= 0 for offer in lazy_offers(element))


def _offers(element: Element) -> list[Candidate]:
    return [*parse_srcset(element.get("srcset", "")), Candidate(element.get("src", ""))]


def _stands_in(reference: str) -> bool:
    return reference.startswith("data:") or bool(_STAND_IN.search(reference.partition("?")[0][-200:]))


def _best_first(ranks: Iterable[tuple[tuple[float, ...], str]]) -> list[str]:
    return list(dict.fromkeys(url for _, url in sorted(ranks, key=lambda entry: entry[0], reverse=True)))
