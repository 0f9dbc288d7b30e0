"""Which caption and which licence belong to an image."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from itertools import islice

from turbohtml import Axis

from shapecrawl_parser.html.dom import Element, Node
from shapecrawl_parser.html.links import References
from shapecrawl_parser.html.text import Span, text_of

MAX_CAPTION_LENGTH = 500
_FIGURE_LEVELS = 10
_WRAPPER_LEVELS = 3
_MOST_ITEM_ELEMENTS, _LONGEST_LABEL = 30, 200
_CAPTION_CLASS = re.compile(r"caption|gallerytext", re.IGNORECASE)


class Captions:
    """A figure's caption is for all its images. Any other counts only beside a single image."""

    def __init__(self) -> None:
        # Remembered, because a gallery's thousand images have the same ancestors.
        self._of_box: dict[Node, str] = {}

    def of(self, image: Node) -> str:
        boxes = [box for box in islice(image.ancestors, _FIGURE_LEVELS) if isinstance(box, Node)]
        for level, box in enumerate(boxes):
            if level < _WRAPPER_LEVELS or _is_figure(box):
                if box not in self._of_box:
                    self._of_box[box] = _caption_in(box)
                if self._of_box[box]:
                    return self._of_box[box]
        return _label_in_gallery(boxes[:_WRAPPER_LEVELS])


def _label_in_gallery(boxes: list[Node]) -> str:
    """The short text of a cell, list item or card that holds only this image, beside another such box."""
    for box in boxes:
        inside = [node.tag for node in islice(box.iter_elements(), _MOST_ITEM_ELEMENTS)]
        if len(inside) == _MOST_ITEM_ELEMENTS or inside.count("img") > 1:
            break
        if box.tag == "p":
            continue  # Paragraphs with a picture each are prose.
        if box.tag in ("td", "li") or _is_beside_its_like(Element(box)):
            text = text_of(box, _LONGEST_LABEL + 1)
            if text:
                return text if len(text) < _LONGEST_LABEL else ""
    return ""


def _is_beside_its_like(box: Element) -> bool:
    beside = (other.node for other in (box.getprevious(), box.getnext()) if other is not None)
    return any(other.tag == box.tag and other.find("img") for other in beside)


@lru_cache(maxsize=1024)
def _names_a_caption(classes: str) -> bool:
    return bool(_CAPTION_CLASS.search(classes))


def _is_figure(box: Node) -> bool:
    return box.tag == "figure" or box.has_class("figure")


def _caption_in(box: Node) -> str:
    figure = _is_figure(box)
    for child in box.find_all(axis=Axis.CHILDREN):
        classes = child.attr("class") or ""
        # DocBook calls a figure's caption its title. WordPress names the image's wrapper wp-caption.
        named = _names_a_caption(classes) or (figure and classes == "title")
        if child.tag in ("figcaption", "caption") or (named and child.tag != "img" and not child.find("img")):
            shared = not figure and len(box.find_all("img", limit=2)) > 1
            return "" if shared else text_of(child, MAX_CAPTION_LENGTH)
    return ""


# Licences for works. One for software, in a footer, is that of the program that made the site.
_KNOWN_LICENCE = re.compile(
    r"""https?://(?:www\.)?(?: creativecommons\.org/(?:licenses|publicdomain)/[a-z]
        | rightsstatements\.org/(?:vocab|page)/\w | gnu\.org/(?:licenses|copyleft)/(?:old-licenses/)?fdl
        | artlibre\.org/licence/lal | nationalarchives\.gov\.uk/doc/open-government-licence
        | (?:unsplash|pexels)\.com/license | pixabay\.com/service/license )""",
    re.VERBOSE,
)
_LICENCE_PAGE = re.compile(r"(?<=/)(?:deed|legalcode)(?:\.[\w-]+)?$")
_LEVELS = 4
_WHOLE_PAGE = ("html", "head", "body", "footer", "main")


class Licences:
    """A link is for the images of the smallest box that it shares with any, else for the page."""

    def __init__(self, links: list[Span], references: References, pages: Mapping[str, list[Span]]) -> None:
        """`links` have `rel=license`. Plain links to known licences, among `pages`, count less."""
        self.of_page: str | None = None
        self._of_box: dict[Element, str] = {}
        self._has_image: dict[Element, bool] = {}
        for span in links:
            url = references.url_of(span.element.get("href", ""))
            if url:
                box = self._box_of(span.element)
                if box is None:
                    self.of_page = self.of_page or url
                else:
                    self._of_box.setdefault(box, url)
        named: defaultdict[Element | None, set[str]] = defaultdict(set)
        for url in filter(_KNOWN_LICENCE.match, pages):
            for span in pages[url]:
                named[self._box_of(span.element)].add(_LICENCE_PAGE.sub("", url))
        # Whoever names several in one place writes about licences, or of works that we cannot tell apart.
        for box, (url, *others) in named.items():
            if box is None and not others:
                self.of_page = self.of_page or url
            elif box is not None and not others:
                self._of_box.setdefault(box, url)

    def of(self, image: Node) -> str | None:
        boxes = islice(Element(image).iterancestors(), 2 * _LEVELS) if self._of_box else ()
        return next((self._of_box[box] for box in boxes if box in self._of_box), None)

    def _box_of(self, link: Element) -> Element | None:
        for box in islice(link.iterancestors(), _LEVELS):
            if box.tag in _WHOLE_PAGE:
                break
            if box not in self._has_image:
                self._has_image[box] = not all(map(_is_badge, box.iter("img")))
            if self._has_image[box]:
                return box
        return None


def _is_badge(image: Element) -> bool:
    return any(
        "license" in link.get("rel", "").lower() or _KNOWN_LICENCE.match(link.get("href", ""))
        for link in image.iterancestors("a")
    )
