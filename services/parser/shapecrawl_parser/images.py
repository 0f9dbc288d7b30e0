"""The images that a page shows or links to, with the words that describe them."""

from collections.abc import Iterator, Mapping

from shapecrawl_parser.captions import Captions
from shapecrawl_parser.markup import Element
from shapecrawl_parser.references import References
from shapecrawl_parser.text import PageText, Span, tidy
from shapecrawl_schemas.pages import PageImage

MAX_LABEL_LENGTH = 300
_NEARBY_REACH = 150


def shown_images(text: PageText, references: References) -> Iterator[tuple[Span, str]]:
    for span in text.spans:
        if span.tag == "img" and (source := _source(span.element)):
            url = references.url_of(source)
            if url and url != references.page:
                yield span, url


def describe_images(places: Mapping[str, list[Span]], text: PageText) -> list[PageImage]:
    """One image for each URL. Each kind of words comes from the first place that has them."""
    captions = Captions()
    images = []
    for url, spans in places.items():
        alt = caption = title = nearby = ""
        for span in spans:
            # A link to an image file is described by the thumbnail that it holds.
            shown = next(span.element.iter("img"), span.element)
            alt = alt or tidy(shown.get("alt"), MAX_LABEL_LENGTH) or text.inside(span, MAX_LABEL_LENGTH)
            caption = caption or captions.of(shown)
            title = title or tidy(span.element.get("title") or shown.get("title"), MAX_LABEL_LENGTH)
            nearby = nearby or text.around(span, _NEARBY_REACH)
        images.append(PageImage(url=url, alt=alt, caption=caption, title=title, nearby=nearby))
    return images


def _source(image: Element) -> str:
    return image.get("src", "").strip()
