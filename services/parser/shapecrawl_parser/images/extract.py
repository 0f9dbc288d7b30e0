"""The images that a page shows, names or links to, each once, with the words that describe them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice

from turbohtml import Axis

from shapecrawl_parser.html.dom import Element, Node
from shapecrawl_parser.html.links import References
from shapecrawl_parser.html.text import BACKGROUND, HOLDER, PageText, Span, tidy
from shapecrawl_parser.images.context import Captions, Licences
from shapecrawl_parser.images.drawings import Drawings
from shapecrawl_parser.images.embedded_json import script_images
from shapecrawl_parser.images.holders import STAND_FOR_IMAGES, declared_by, held_by, linked_images
from shapecrawl_parser.images.json_ld import Declared, json_ld_images
from shapecrawl_parser.images.lazy import size_offered
from shapecrawl_parser.images.sources import Renditions, waits_for_a_script
from shapecrawl_parser.styles.page_styles import Styling
from shapecrawl_schemas.pages import INLINE_TOO_LARGE, MAX_ALTERNATIVES, PageImage
from shapecrawl_web.image_urls import is_inline, resized_file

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

    def find(self, root: Element, text: PageText, linked: Mapping[str, Places], styling: Styling) -> None:
        """`linked` has the image files that links lead to."""
        full_size = {
            span.node: url for url, places in linked.items() if not places.refusal for span in places.spans
        }
        shown = self._shown(text, has_noscript=next(root.iter("noscript"), None) is not None)
        held = [Span(one.node, HOLDER, span.start, span.start) for span, one in _marked(text, HOLDER)]
        drawings, of_element = Drawings(root), {span.element: urls for span, urls in shown if held}
        for span in held:
            shown += [(span, urls) for urls in held_by(span.element, self._renditions, drawings) if urls]
            urls = self._renditions.of_lazy(span.element)
            # A box that names another size of the one image in it, as for a lightbox.
            size = size_offered(span.element) if urls else 0
            boxed = list(islice(span.element.iter("img"), 2)) if size else []
            if len(boxed) == 1 and (own := of_element.get(boxed[0])):
                own[:] = [*urls, *own] if size > 0 else [*own, *urls]
            elif urls and span.element.tag not in STAND_FOR_IMAGES:
                shown.append((span, urls))
        for link, inside in _by_link(shown, full_size).items():
            if len(inside) == 1:
                file = full_size[link]
                inside[0].insert(0 if self._renditions.wanted(file) else len(inside[0]), file)
        for span, urls in shown:
            self._take(urls).spans.append(span)
        for span, element in _marked(text, BACKGROUND):
            for urls in self._renditions.of_background(element):
                self._take(urls).spans.append(Span(element.node, BACKGROUND, span.start, span.start))
        # No marker can stand before the root.
        for urls in self._renditions.of_background(root):
            self._take(urls).declared.append(Declared(urls))
        for urls in filter(None, map(self._renditions.of_offers, styling.images())):
            self._take(urls).declared.append(Declared(urls))
        for declared in (*_social_images(text), *json_ld_images(root), *linked_images(text.tagged("link"))):
            urls = list(filter(None, map(self._renditions.url_of, declared.references)))
            if urls:
                self._take(urls).declared.append(declared)
        for url, places in linked.items():
            if url in self._taken_as:
                self._take([url]).spans.extend(places.spans)
            else:
                self.places[url] = places
        self._add_unseen(chain(*(declared_by(span.element) for span in held), script_images(root)))
        for url in self._renditions.inline.too_large:
            self.places[url] = Places(declared=[Declared([url])], refusal=INLINE_TOO_LARGE)

    def _add_unseen(self, in_json: Iterable[Declared]) -> None:
        """A page's data repeats the pictures of its markup, often in other sizes or without their resizer."""
        files: dict[str, str] | None = None
        for declared in in_json:
            if files is None:
                inner = ((self._renditions.url_of(resized_file(one) or ""), one) for one in self._taken_as)
                files = {file: one for file, one in inner if file}
            urls = list(filter(None, map(self._renditions.url_of, declared.references)))
            known = [files.get(url, url) for url in urls if url in files or url in self._taken_as]
            if urls:
                self._take(known[:1] or urls).declared.append(declared)

    def _shown(self, text: PageText, has_noscript: bool) -> list[tuple[Span, list[str]]]:
        spans = text.tagged("img")
        if has_noscript:  # AMP repeats its image inside itself, for browsers without scripts.
            spans = [span for span in spans if next(span.element.iterancestors("amp-img"), None) is None]
        urls = {span.node: self._renditions.of_image(span.node) for span in spans}
        _drop_shared_stand_ins(urls.values())
        for lazy, fallback in _fallbacks(spans) if has_noscript else ():
            if waits_for_a_script(Element(lazy)) or urls[lazy][:1] == urls[fallback][:1]:
                urls[lazy] = urls[lazy] + urls[fallback]
            elif "lazy" in (lazy.attr("class") or "").lower() or _same_alt(lazy, fallback):
                urls[lazy] = urls[fallback]
            else:
                continue
            urls[fallback] = []
        return [(span, urls[span.node]) for span in spans if urls[span.node]]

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
            shown = (span.node.find("img") if span.tag == "a" else None) or span.node
            label = shown.attr("alt") or shown.attr("aria-label") or _own_title(shown)
            alt = alt or tidy(label, MAX_LABEL_LENGTH) or text.inside(span, MAX_LABEL_LENGTH)
            caption = caption or captions.of(shown)
            title = title or tidy(span.node.attr("title") or shown.attr("title"), MAX_LABEL_LENGTH)
            nearby = nearby or text.around(span, _NEARBY_REACH)
            licence = licence or licences.of(shown)
        for declared in places.declared:
            alt = alt or tidy(declared.alt, MAX_LABEL_LENGTH)
            caption = caption or tidy(declared.caption, MAX_LABEL_LENGTH)
            title = title or tidy(declared.title, MAX_LABEL_LENGTH)
        licence = licence or licences.of_page
        alternatives = [one for one in dict.fromkeys(places.renditions) if one != url and not is_inline(one)]
        # The last is what a browser without scripts shows, so it is the likeliest to work.
        del alternatives[MAX_ALTERNATIVES - 1 : -1]
        yield PageImage(
            url=url,
            alt=alt,
            caption=caption,
            title=title,
            nearby=nearby,
            licence=licence,
            linked=any(span.tag in ("a", "area") for span in places.spans) or None,
            alternatives=alternatives or None,
            written=references.as_written([url, *alternatives]),
        )


def _own_title(node: Node) -> str | None:
    title = node.find("title", axis=Axis.CHILDREN) if node.tag == "svg" else None
    return None if title is None else title.text


def _licence_url(written: str, references: References) -> str | None:
    """A licence's bare name, such as `CC BY 4.0`, is no relative URL."""
    return references.url_of(written) if written.startswith(("http", "/")) else None


def _marked(text: PageText, marker: str) -> Iterator[tuple[Span, Element]]:
    """Each marker of a kind, with the element that it stands before."""
    for span in text.tagged(marker):
        after = (one for one in span.element.itersiblings() if one.tag not in (BACKGROUND, HOLDER))
        if (element := next(after, None)) is not None:
            yield span, element


def _drop_shared_stand_ins(images: Collection[list[str]]) -> None:
    """A file that different images fall back to is a rendition of none of them."""
    users = Counter(other for _, other in {(urls[0], other) for urls in images for other in urls[1:]})
    for urls in images if users else ():
        urls[1:] = [other for other in urls[1:] if users[other] == 1]


def _by_link(shown: list[tuple[Span, list[str]]], links: Mapping[Node, str]) -> dict[Node, list[list[str]]]:
    inside: dict[Node, list[list[str]]] = {}
    for span, urls in shown if links else ():
        link = span.node.closest("a")
        if link is not None and link in links:
            inside.setdefault(link, []).append(urls)
    return inside


def _fallbacks(images: list[Span]) -> Iterator[tuple[Node, Node]]:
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
                    yield image.node, images[at].node
                    break


def _same_alt(one: Node, other: Node) -> bool:
    return bool(one.attr("alt")) and one.attr("alt") == other.attr("alt")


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
