"""Which `rel=license` link belongs to an image."""

from itertools import islice

from shapecrawl_parser.markup import Element
from shapecrawl_parser.references import References
from shapecrawl_parser.text import Span

_LEVELS = 4
_WHOLE_PAGE = ("html", "head", "body", "footer", "main")


class Licences:
    """A link is for the images of the smallest box that it shares with any, else for the page."""

    def __init__(self, links: list[Span], references: References) -> None:
        self.of_page: str | None = None
        self._of_box: dict[Element, str] = {}
        self._has_image: dict[Element, bool] = {}
        for span in links:
            if url := references.url_of(span.element.get("href", "")):
                box = self._box_of(span.element)
                if box is None:
                    self.of_page = self.of_page or url
                else:
                    self._of_box.setdefault(box, url)

    def of(self, image: Element) -> str | None:
        boxes = islice(image.iterancestors(), 2 * _LEVELS) if self._of_box else ()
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
    return any("license" in link.get("rel", "").lower() for link in image.iterancestors("a"))
