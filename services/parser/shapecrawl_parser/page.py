"""Everything that a page holds. No I/O."""

from dataclasses import dataclass
from itertools import islice

from shapecrawl_parser.images import describe_images, shown_images
from shapecrawl_parser.keywords import keywords
from shapecrawl_parser.links import describe_link, names_an_image, targets
from shapecrawl_parser.markup import parse_html
from shapecrawl_parser.references import References
from shapecrawl_parser.text import HEADINGS, PageText, Span, tidy
from shapecrawl_runtime.words import Topic
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_schemas.pages import Link, PageImage

MAX_TEXT_LENGTH = 100_000
MAX_TITLE_LENGTH = 500
MAX_LINKS = 50_000
MAX_IMAGES = 5_000


@dataclass(slots=True)
class PageContent:
    title: str
    text: str
    keywords: list[str]
    relevance: float | None
    links: list[Link]
    images: list[PageImage]
    links_left_out: int = 0
    images_left_out: int = 0


def read_page(body: bytes, url: str, content_type: str, settings: CrawlSettings) -> PageContent:
    root, encoding = parse_html(body, url, content_type)
    text = PageText(root)
    references = References(text, url, encoding)
    topic = Topic(settings.topic) if settings.topic.strip() else None

    pages: dict[str, list[Span]] = {}
    for span, target in targets(text, references):
        pages.setdefault(target, []).append(span)
    image_files = {target: pages.pop(target) for target in list(pages) if names_an_image(target)}
    images: dict[str, list[Span]] = {}
    if settings.images:
        for span, source in shown_images(text, references):
            images.setdefault(source, []).append(span)
        for source, spans in image_files.items():
            images.setdefault(source, []).extend(spans)

    title, visible = _title(text), text.opening(MAX_TEXT_LENGTH)
    headings = " ".join(text.inside(span, MAX_TITLE_LENGTH) for span in text.spans if span.tag in HEADINGS)
    return PageContent(
        title=title,
        text=visible,
        keywords=keywords(title, headings, visible),
        relevance=topic.similarity(f"{title} {visible}") if topic else None,
        links=[describe_link(link, spans, text, topic) for link, spans in islice(pages.items(), MAX_LINKS)],
        images=describe_images(dict(islice(images.items(), MAX_IMAGES)), text),
        links_left_out=max(0, len(pages) - MAX_LINKS),
        images_left_out=max(0, len(images) - MAX_IMAGES),
    )


def _title(text: PageText) -> str:
    """The title element, else the first top heading. A drawing's own title is not the page's."""
    for span in text.spans:
        if span.tag == "title" and next(span.element.iterancestors("svg"), None) is None:
            if title := tidy(span.element.text, MAX_TITLE_LENGTH):
                return title
            break
    headings = (text.inside(span, MAX_TITLE_LENGTH) for span in text.spans if span.tag == "h1")
    return next(filter(None, headings), "")
