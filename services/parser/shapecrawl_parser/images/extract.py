"""The images that a page shows, names or links to, each once, with the words that describe them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

from shapecrawl_parser.html.dom import Element
from shapecrawl_parser.html.links import References
from shapecrawl_parser.html.text import BACKGROUND, PageText, Span, tidy
from shapecrawl_parser.images.context import Captions, Licences
from shapecrawl_parser.images.json_ld import Declared, json_ld_images
from shapecrawl_parser.images.sources import Renditions, waits_for_a_script
from shapecrawl_schemas.pages import MAX_ALTERNATIVES, PageImage

MAX_LABEL_LENGTH = 300
_NEARBY_REACH = 150
_OPEN_GRAPH = ("og:image", "og:image:url")
_TWITTER = ("twitter:image", "twitter:image:src")


@dataclass(slots=True)
class Places:
    """Where a page has one image."""

    spans: list[Span] = field(default_factory=list)
    declared: list[Declared] = field(default_factory=list)
    refusal: str | None = None
    renditions: list[str] = field(default_factory=list)


class PageImages:
    def __init__(self, renditions: Renditions) -> None:
        self.places: dict[str, Places] = {}
        self._renditions = renditions
        self._taken_as: dict[str, str] = {}

    def find(self, root: Element, text: PageText, linked: Mapping[str, Places]) -> None:
        """`linked` has the image files that links lead to."""
        full_size = {
            span.element: url for url, places in linked.items() if not places.refusal for span in places.spans
        }
        shown = self._shown(text, has_noscript=next(root.iter("noscript"), None) is not None)
        for link, inside in _by_link(shown, full_size).items():
            if len(inside) == 1:
                file = full_size[link]
                inside[0].insert(0 if self._renditions.wanted(file) else len(inside[0]), file)
        for span, urls in shown:
            self._take(urls).spans.append(span)
        for span in text.tagged(BACKGROUND):
            element = span.element.getnext()
            if element is not None:
                for urls in self._renditions.of_background(element):
                    self._take(urls).spans.append(Span(element, BACKGROUND, span.start, span.start))
        for declared in (*_social_images(text), *json_ld_images(root)):
            urls = list(filter(None, map(self._renditions.url_of, declared.references)))
            if urls:
                self._take(urls).declared.append(declared)
        for url, places in linked.items():
            if url in self._taken_as:
                self._take([url]).spans.extend(places.spans)
            else:
                self.places[url] = places

    def _shown(self, text: PageText, has_noscript: bool) -> list[tuple[Span, list[str]]]:
        spans = text.tagged("img")
        urls = {span.element: self._renditions.of_image(span.element) for span in spans}
        for lazy, fallback in _fallbacks(spans) if has_noscript else ():
            if waits_for_a_script(lazy) or urls[lazy][:1] == urls[fallback][:1]:
                urls[lazy] = urls[lazy] + urls[fallback]
            elif "lazy" in lazy.get("class", "").lower() or _same_alt(lazy, fallback):
                urls[lazy] = urls[fallback]
            else:
                continue
            urls[fallback] = []
        return [(span, urls[span.element]) for span in spans if urls[span.element]]

    def _take(self, urls: list[str]) -> Places:
        # Only the best decides, because different images may share a fallback.
        url = self._taken_as.get(urls[0], urls[0])
        for rendition in urls:
            self._taken_as.setdefault(rendition, url)
        if url not in self.places:
            self.places[url] = Places()
        self.places[url].renditions += urls
        return self.places[url]


def describe_images(
    found: Mapping[str, Places], text: PageText, references: References, licences: Licences
) -> Iterator[PageImage]:
    """Each kind of words comes from the first place that has them. A refused image has none."""
    captions = Captions()
    for url, places in found.items():
        if places.refusal:
            yield PageImage(url=url, refusal=places.refusal)
            continue
        alt = caption = title = nearby = ""
        licence = None
        for declared in places.declared:
            licence = licence or _licence_url(declared.licence, references)
        for span in places.spans:
            # A link to an image file is described by the thumbnail that it holds.
            shown = next(span.element.iter("img"), span.element) if span.tag == "a" else span.element
            label = shown.get("alt") or shown.get("aria-label")
            alt = alt or tidy(label, MAX_LABEL_LENGTH) or text.inside(span, MAX_LABEL_LENGTH)
            caption = caption or captions.of(shown)
            title = title or tidy(span.element.get("title") or shown.get("title"), MAX_LABEL_LENGTH)
            nearby = nearby or text.around(span, _NEARBY_REACH)
            licence = licence or licences.of(shown)
        for declared in places.declared:
            alt = alt or tidy(declared.alt, MAX_LABEL_LENGTH)
            caption = caption or tidy(declared.caption, MAX_LABEL_LENGTH)
            title = title or tidy(declared.title, MAX_LABEL_LENGTH)
        licence = licence or licences.of_page
        alternatives = [other for other in dict.fromkeys(places.renditions) if other != url]
        # The last is what a browser without scripts shows, so it is the likeliest to work.
        del alternatives[MAX_ALTERNATIVES - 1 : -1]
        yield PageImage(
            url=url,
            alt=alt,
            caption=caption,
            title=title,
            nearby=nearby,
            licence=licence,
            alternatives=alternatives or None,
            written=references.as_written([url, *alternatives]),
        )


def _licence_url(written: str, references: References) -> str | None:
    """A licence's bare name, such as `CC BY 4.0`, is no relative URL."""
    return references.url_of(written) if written.startswith(("http", "/")) else None


def _by_link(
    shown: list[tuple[Span, list[str]]], links: Mapping[Element, str]
) -> dict[Element, list[list[str]]]:
    inside: dict[Element, list[list[str]]] = {}
    for span, urls in shown if links else ():
        link = next(span.element.iterancestors("a"), None)
        if link is not None and link in links:
            inside.setdefault(link, []).append(urls)
    return inside


def _fallbacks(images: list[Span]) -> Iterator[tuple[Element, Element]]:
    """Each image in a `<noscript>`, after the image beside that `<noscript>` that it may repeat."""
    boxes = [next(span.element.iterancestors("noscript"), None) for span in images]
    paired = set()
    for at, box in enumerate(boxes):
        if box is None:
            continue
        for other, beside in ((at - 1, box.getprevious()), (at + 1, box.getnext())):
            if 0 <= other < len(images) and boxes[other] is None and other not in paired:
                image = images[other].element
                if beside in (image, *islice(image.iterancestors(), 8)):
                    paired.add(other)
                    yield image, images[at].element
                    break


def _same_alt(one: Element, other: Element) -> bool:
    return bool(one.get("alt")) and one.get("alt") == other.get("alt")


def _social_images(text: PageText) -> list[Declared]:
    """Open Graph's images, else Twitter's, which is as a rule another crop of the same."""
    graph: list[Declared] = []
    twitter: list[Declared] = []
    for span in text.tagged("meta"):
        name = (span.element.get("property") or span.element.get("name", "")).lower()
        if ":image" not in name:
            continue
        found, content = graph if name.startswith("og:") else twitter, span.element.get("content", "")
        if name in _OPEN_GRAPH or name in _TWITTER:
            found.append(Declared([content]))
        elif name == "og:image:secure_url":
            same = found.pop() if found else Declared([])
            found.append(same._replace(references=[content, *same.references[:1]]))
        elif name.endswith(":image:alt") and found:
            found[-1] = found[-1]._replace(alt=content)
    return graph or twitter
