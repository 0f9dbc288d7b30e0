"""Which of the files that an element offers is the one to take."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from shapecrawl_parser.html.dom import Element
from shapecrawl_parser.html.links import References
from shapecrawl_parser.images.srcset import Candidate, parse_srcset
from shapecrawl_vision.files.header import FORMAT_SPELLINGS, format_name

_UNREADABLE = ("jxl", "heic", "heif", "jp2", "jxr", "vnd.ms-photo")
_LAZY_SRCSET = ("data-srcset", "data-lazy-srcset", "data-original-set")
_LAZY_SRC = (
    *("data-src", "data-lazy-src", "data-original", "data-lazy", "data-lazyload", "data-original-src"),
    *("data-echo", "data-actualsrc", "data-flickity-lazyload", "data-cfsrc", "data-delayed-url"),
)
# Scripts also keep other things under these names.
_MAYBE_SRC = ("data-url", "data-img", "data-image", "data-full-src", "data-hi-res-src")
_LAZY_BACKGROUND = ("data-bg", "data-background", "data-background-image", "data-bg-src")
_PLAIN = frozenset(("src", "alt", "title", "class", "id", "width", "height", "style", "align", "border"))
_PLACEHOLDER = re.compile(
    r"/(?:(?:blank|spacer|pixel|clear|transparent|loading|grey)\.gif"
    r"|(?:1x1|spacer|(?:lazy[-_]?)?placeholder)\.(?:gif|png|svg|jpg))(?:\?|$)"
)
_BACKGROUND = re.compile(r"""background(?:-image)?\s*:((?:[^;(]++|\([^)]*+\)?)*+)""", re.IGNORECASE)
_CSS_URL = re.compile(r"""url\(\s*+(?:"([^"]*)|'([^']*)|([^)\s]*))""", re.IGNORECASE)
_MOST_SOURCES = 50


class Renditions:
    def __init__(self, references: References, formats: Iterable[str]) -> None:
        self._references = references
        self._formats = {format_name(spelling) for spelling in formats}

    def wanted(self, url: str, media_type: str = "") -> bool:
        """False only if the type or the name shows a format that the crawl cannot use."""
        name = media_type.partition(";")[0].strip().lower().removeprefix("image/")
        name = name or url.partition("?")[0].rpartition(".")[2].lower()
        if self._formats and name in FORMAT_SPELLINGS:
            return FORMAT_SPELLINGS[name] in self._formats
        return name not in _UNREADABLE

    def of_image(self, image: Element) -> list[str]:
        """The URLs of an `<img>` and its `<picture>`, the best first, without placeholders."""
        parent = image.getparent()
        sources = []
        # libxml2 does not know that <source> is empty, and may nest what follows in it.
        if parent is not None and parent.tag in ("picture", "source"):
            picture = next(image.iterancestors("picture"), parent)
            sources = list(islice(picture.iter("source"), _MOST_SOURCES))
        if not sources and _PLAIN.issuperset(image.keys()):
            url = self.url_of(image.get("src", ""))
            return [url] if url else []
        elements = [image, *sources]
        offers = [(offer, element) for element in elements for offer in _lazy_offers(element)]
        offers = offers or [(offer, element) for element in elements for offer in _offers(element)]
        ranked = [
            (url, (self.wanted(url, element.get("type", "")), offer.width, offer.density))
            for offer, element in offers
            if (url := self.url_of(offer.reference))
        ]
        return [url for url, _ in sorted(ranked, key=lambda entry: entry[1], reverse=True)]

    def of_background(self, element: Element) -> Iterator[list[str]]:
        """For each layer of an element's background, its URLs, the best first."""
        values = _BACKGROUND.findall(element.get("style", ""))
        lazy = _first(element, _LAZY_BACKGROUND)
        if lazy:
            values = [lazy if "url(" in lazy else f'url("{lazy}")']
        for value in values:
            urls = [url for parts in _CSS_URL.findall(value) if (url := self.url_of("".join(parts)))]
            if urls and "image-set(" in value:
                yield sorted(urls, key=self.wanted)[::-1]
            else:
                yield from ([url] for url in urls)

    def url_of(self, reference: str) -> str | None:
        url = self._references.url_of(reference) if reference.strip() else None
        return url if url and url != self._references.page and not _PLACEHOLDER.search(url) else None


def waits_for_a_script(image: Element) -> bool:
    return any(_lazy_offers(image))


def _first(element: Element, names: Iterable[str]) -> str:
    values = (element.get(name, "").strip() for name in names)
    return next((value for value in values if value and not value.startswith("data:")), "")


def _offers(element: Element) -> list[Candidate]:
    return [*parse_srcset(element.get("srcset", "")), Candidate(element.get("src", ""))]


def _lazy_offers(element: Element) -> list[Candidate]:
    offers = parse_srcset(_first(element, _LAZY_SRCSET))
    maybe = _first(element, _MAYBE_SRC)
    names_a_file = maybe.partition("?")[0].rpartition(".")[2].lower() in FORMAT_SPELLINGS
    source = _first(element, _LAZY_SRC) or (maybe if names_a_file else "")
    if source:
        offers.append(Candidate(source))
    return offers
