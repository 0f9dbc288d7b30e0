"""A page's fingerprints, by which it is compared with its last visit and with other pages.

What changes by itself is left out first. Near duplicates are found by Charikar's SimHash of the text's
shingles, in which like texts differ in few bits.
"""

from collections.abc import Iterable, Mapping
from hashlib import blake2b
from zlib import crc32

import numpy as np

from shapecrawl_parser.fingerprints.volatile import steady_text, steady_url
from shapecrawl_parser.html.dom import Node
from shapecrawl_parser.html.text import PASSING_END, PASSING_START, SURROUNDINGS, PageText, Span
from shapecrawl_parser.images.extract import Places
from shapecrawl_web.urls import domain_of, host_of

_LEAST_SHINGLES = 16
# Bytes from space to space, above which a text is taken for one that does not mark its words.
_UNSPACED = 30
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


def simhash(text: str) -> str | None:
    """Of the distinct pairs of words, or runs of three characters. None if there are too few."""
    data = text.encode().lower()
    words = data.split()
    if len(data) > _UNSPACED * len(words):
        points = np.frombuffer(text.encode("utf-32-le"), "<u4").astype(np.uint64)
        shingles = points[:-2] << np.uint64(42) | points[1:-1] << np.uint64(21) | points[2:]
    else:
        hashes = np.fromiter(map(crc32, words), np.uint64, len(words))
        shingles = hashes[:-1] << _HALF | hashes[1:]
    shingles.sort()
    shingles = np.concatenate((shingles[:1], shingles[1:][shingles[1:] != shingles[:-1]]))
    if len(shingles) < _LEAST_SHINGLES:
        return None
    for _ in range(2):
        shingles *= _MIXER
        shingles ^= shingles >> _HALF
    bits = np.unpackbits(shingles.astype("<u8", copy=False).view(np.uint8))
    # Eight counts are added at once, in the bytes of one number, 255 rows at a time so that none overflows.
    counts = np.add.reduceat(bits.view(np.uint64).reshape(-1, 8), range(0, len(shingles), 255))
    return np.packbits(counts.view(np.uint8).sum(axis=0) > len(shingles) // 2).tobytes().hex()


# A box with more text than this is content, whatever its class says.
_LONGEST_ADVERT = 600
# Shorter runs of text between links are a menu's separators and counts.
_SHORTEST_PROSE = 30
# A list of links needs this much prose, or its site's small print would speak for it.
_PROSE_AMONG_LINKS = 400
_MAX_PROSE = 100_000
_BANNER_SIZES = ("728x90", "468x60", "300x250", "336x280", "320x50", "160x600", "120x600", "970x250", "1x1")

Stretch = tuple[int, int]


class Fingerprints:
    def __init__(
        self, text: PageText, url: str, links: Mapping[str, list[Span]], sponsored: list[Span]
    ) -> None:
        self._text = text
        self._links = links
        self._url = url
        self._passing: set[Node] = set()
        self._stretches: list[Stretch] = []
        self._passing.update(span.node for span in text.tagged("iframe"))
        self._leave_out_boxes()
        for span in sponsored:
            self._leave_out(span)
        self._leave_out_banners()

    def content_hash(self, title: str, images: Mapping[str, Places], flags: str, now: float | None) -> str:
        text = self._text.whole
        if self._stretches:
            text = " ".join(filter(None, map(str.strip, self._text.outside(self._stretches))))
        links = {
            steady_url(url) if "?" in url else url for url, spans in self._links.items() if self._lasts(spans)
        }
        shown = {
            " ".join(steady_url(one, image=True) if "?" in one else one for one in _renditions(url, places))
            + _alt(places, now)
            for url, places in images.items()
            if places.declared or (self._lasts(places.spans) and not self._is_banner(url, places.spans))
        }
        links.discard(steady_url(self._url))
        return digest([flags, steady_text(f"{title}\n{text}", now), *sorted(links), "", *sorted(shown)])

    def simhash(self) -> str | None:
        """Of the page's own prose: no links, menus or adverts."""
        text = self._text
        skipped = [(span.start, span.end) for tag in ("a", *SURROUNDINGS) for span in text.tagged(tag)]
        for main in text.tagged("main")[:1]:
            skipped += [(0, main.start), (main.end, len(text.whole))]
        prose = " ".join(self._text.outside(skipped + self._stretches, _SHORTEST_PROSE))
        if len(prose) < min(_PROSE_AMONG_LINKS, len(text.whole) // 2):
            return None
        return simhash(prose[:_MAX_PROSE])

    def _lasts(self, spans: list[Span]) -> bool:
        return not self._passing or any(span.node not in self._passing for span in spans)

    def _leave_out(self, span: Span) -> None:
        if span.end - span.start <= _LONGEST_ADVERT and span.node not in self._passing:
            self._stretches.append((span.start, span.end))
            self._passing.update(span.node.iter_elements(include_self=True))

    def _leave_out_boxes(self) -> None:
        opened: list[Span] = []
        for span in self._text.spans if self._text.tagged(PASSING_START) else ():
            if span.tag == PASSING_START:
                opened.append(span)
            elif span.tag == "h1":
                opened.clear()
            elif span.tag == PASSING_END and opened and isinstance(box := span.node.parent, Node):
                self._leave_out(Span(box, box.tag, opened.pop().start, span.start))

    def _leave_out_banners(self) -> None:
        """A banner is a link to another site that shows an image and no text."""
        own = self._url[: self._url.find("/", len("https://")) + 1]
        for url, spans in self._links.items():
            if not url.startswith(own):
                for span in spans:
                    if span.end - span.start <= 1 and span.node.find("img") and self._is_foreign(url):
                        self._leave_out(span)

    def _is_banner(self, url: str, spans: list[Span]) -> bool:
        node = spans[0].node
        return f"{node.attr('width')}x{node.attr('height')}" in _BANNER_SIZES and self._is_foreign(url)

    def _is_foreign(self, url: str) -> bool:
        return domain_of(host_of(url)) != domain_of(host_of(self._url))


def _renditions(url: str, places: Places) -> Iterable[str]:
    return dict.fromkeys([url, *places.renditions])


def _alt(places: Places, now: float | None) -> str:
    alt = places.spans[0].node.attr("alt") if places.spans else None
    return f" {steady_text(alt, now)}" if alt else ""


def digest(lines: Iterable[str]) -> str:
    return blake2b("\n".join(lines).encode(), digest_size=16).hexdigest()
