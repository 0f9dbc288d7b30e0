"""Reading all that a page holds into a `PageContent`. No I/O."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import islice

from shapecrawl_parser.fingerprints.fingerprints import Fingerprints
from shapecrawl_parser.html.dom import parse_html, searchable
from shapecrawl_parser.html.links import (
    References,
    as_crawled,
    by_relation,
    describe_link,
    names_an_image,
    targets,
)
from shapecrawl_parser.html.logins import is_login_page
from shapecrawl_parser.html.markers import mark_backgrounds, mark_what_passes
from shapecrawl_parser.html.robots_meta import with_meta_directives
from shapecrawl_parser.html.text import HEADINGS, PageText, Span, tidy
from shapecrawl_parser.images.context import Licences
from shapecrawl_parser.images.extract import PageImages, Places, describe_images
from shapecrawl_parser.images.holders import mark_holders
from shapecrawl_parser.images.sources import Renditions
from shapecrawl_parser.scoring.keywords import keywords
from shapecrawl_parser.scoring.own_text import own_text
from shapecrawl_parser.scoring.relevance import Judgement
from shapecrawl_parser.styles.page_styles import Styling
from shapecrawl_schemas.crawls import Classifier, CrawlSettings
from shapecrawl_schemas.pages import Link, PageImage
from shapecrawl_schemas.styles import PageStyles, Sheet
from shapecrawl_schemas.urls import Kind
from shapecrawl_web.languages import language_of
from shapecrawl_web.relevance import Subject
from shapecrawl_web.robots_meta import refusals
from shapecrawl_web.steps import Steps, finish
from shapecrawl_web.usage import reservations


@dataclass(slots=True)
class PageContent:
    """`ParsedPage` explains the fields."""

    links: list[Link]
    images: list[PageImage]
    content_hash: str
    kind: Kind = "page"
    title: str = ""
    text: str = ""
    keywords: list[str] = field(default_factory=list)
    relevance: float | None = None
    matches: bool = False
    refusal: str | None = None
    login: bool = False
    canonical: str | None = None
    simhash: str | None = None
    styles: PageStyles | None = None
    sheet: Sheet | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    """Of the inline images, by URL."""
    links_left_out: int = 0
    images_left_out: int = 0
    reserved: list[str] = field(default_factory=list)

    def reserve(self, words: list[str]) -> None:
        """A page whose reservations change has changed."""
        if words:
            self.content_hash = hashlib.sha256(" ".join([self.content_hash, *words]).encode()).hexdigest()
            for image in self.images:
                image.reserved = words


MAX_TEXT_LENGTH = 100_000
MAX_TITLE_LENGTH = 500
MAX_LINKS = 50_000
MAX_IMAGES = 5_000


def read_page(
    body: bytes,
    url: str,
    content_type: str,
    settings: CrawlSettings,
    *,
    directives: Iterable[str] = (),
    opt_outs: Collection[str] = (),
    now: float | None = None,
    classifier: Classifier | None = None,
    sees: bool = False,
) -> PageContent:
    """`directives` came in the response's headers, `opt_outs` are in force, and `now` tells today's date."""
    return finish(
        read_in_steps(body, url, content_type, settings, directives, opt_outs, now, classifier, sees)
    )


def read_in_steps(
    body: bytes,
    url: str,
    content_type: str,
    settings: CrawlSettings,
    directives: Iterable[str],
    opt_outs: Collection[str],
    now: float | None,
    classifier: Classifier | None,
    sees: bool,
) -> Steps[PageContent]:
    root, encoding = parse_html(body, url, content_type)
    yield
    source = searchable(body) if settings.images else b""
    mark_what_passes(root)
    if settings.images:
        mark_backgrounds(root, source)
        mark_holders(root, source)
    yield
    text = PageText(root.node)
    yield
    references = References(text, url, encoding)
    related = by_relation(text)
    directives = with_meta_directives(directives, text)
    refused = refusals(directives, opt_outs)
    unfollowed = {span.node for span in related["nofollow"]} if "nofollow" in opt_outs else set()

    def refusal_of(spans: list[Span]) -> str | None:
        if unfollowed and all(span.node in unfollowed for span in spans):
            return "nofollow"
        return refused.links

    pages, image_files, links_left_out = _destinations(text, references, settings)
    yield
    renditions, styling = Renditions(references, settings.formats), Styling(root, source, encoding)
    images = PageImages(renditions)
    if settings.images:
        linked = {file: Places(spans, refusal=refusal_of(spans)) for file, spans in image_files.items()}
        images.find(root, text, linked, styling)
    kept = dict(islice(images.places.items(), MAX_IMAGES))
    for places in kept.values():
        places.refusal = refused.images or places.refusal

    yield
    title, visible = _title(text), text.opening(MAX_TEXT_LENGTH)
    subject = None
    if settings.has_subject:
        subject = Subject(
            settings, classifier, language_of(f"{title} {visible}", root.get("lang", "")), sees=sees
        )
    fingerprints = Fingerprints(text, url, pages, related["sponsored"])
    licences = Licences(related["license"], references, pages)
    yield
    content = PageContent(
        links=[describe_link(link, spans, text, subject) for link, spans in pages.items()],
        images=list(describe_images(kept, text, references, licences)),
        content_hash=fingerprints.content_hash(title, images.places, repr(refused), now),
        refusal=refused.page,
        reserved=reservations(directives),
        login=not image_files and is_login_page(root, text, url, pages),
        canonical=_canonical(related["canonical"], references, settings),
        links_left_out=links_left_out,
        images_left_out=max(0, len(images.places) - MAX_IMAGES),
    )
    yield
    if refused.images:
        content.styles = PageStyles(refusal=refused.images)
    elif settings.images and (sheets := styling.sheets(text.tagged("link"), references)):
        content.styles = PageStyles(sheets=sheets, names=styling.packed_names(), licence=licences.of_page)
    if subject:
        own = own_text(text, MAX_TEXT_LENGTH)
        judgement = Judgement(subject, f"{title} {own}")
        # The indexer is to learn from the same kind of text that is judged later.
        visible = tidy(own, MAX_TEXT_LENGTH) if subject.learning else visible
        content.relevance, content.matches = judgement.relevance, judgement.matches
        content.images = judgement.of_images(content.images)
        content.styles = content.styles and judgement.of_styles(content.styles)
    content.files = renditions.inline.files_of(image.url for image in content.images if not image.refusal)
    for link in content.links if unfollowed or refused.links else ():
        link.refusal = refusal_of(pages[link.url])
    if refused.page:
        for link in content.links:
            link.text = ""
    else:
        headings = (text.inside(span, MAX_TITLE_LENGTH) for span in text.spans if span.tag in HEADINGS)
        content.title, content.text = title, visible
        yield
        content.keywords = keywords(title, " ".join(headings), visible)
        yield
        content.simhash = fingerprints.simhash()
    return content


def _destinations(
    text: PageText, references: References, settings: CrawlSettings
) -> tuple[dict[str, list[Span]], dict[str, list[Span]], int]:
    """The pages and the image files that links lead to, each with its anchors, and the links left out."""
    pages: dict[str, list[Span]] = {}
    image_files: dict[str, list[Span]] = {}
    left_out = 0
    own = as_crawled(references.page or "", settings)
    rewrites = settings.drop_www or settings.drop_index
    for span, target in targets(text, references):
        if target not in pages and names_an_image(target):
            image_files.setdefault(target, []).append(span)
            continue
        page = as_crawled(target, settings) if rewrites else target
        if page in pages:
            pages[page].append(span)
        elif page != own and len(pages) < MAX_LINKS:
            pages[page] = [span]
        elif page != own:
            left_out += 1
    return pages, image_files, left_out


def _canonical(links: list[Span], references: References, settings: CrawlSettings) -> str | None:
    written = next((span.element.get("href") for span in links if span.tag == "link"), None)
    url = references.url_of(written) if written else None
    if not url:
        return None
    url = as_crawled(url, settings)
    return None if url == as_crawled(references.page or "", settings) else url


def _title(text: PageText) -> str:
    """The title element, else the first top heading. A drawing's own title is not the page's."""
    for span in text.tagged("title"):
        if not span.node.closest("svg"):
            title = tidy(span.node.text, MAX_TITLE_LENGTH)
            if title:
                return title
            break
    headings = (text.inside(span, MAX_TITLE_LENGTH) for span in text.tagged("h1"))
    return next(filter(None, headings), "")
