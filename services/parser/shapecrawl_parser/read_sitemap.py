"""Everything that a sitemap holds. No I/O."""

from collections.abc import Collection, Iterable

from shapecrawl_parser.fingerprints.fingerprints import digest
from shapecrawl_parser.html.links import as_crawled, names_an_image
from shapecrawl_parser.page import PageContent
from shapecrawl_parser.scoring.relevance import Judgement
from shapecrawl_parser.sitemaps.entries import entries
from shapecrawl_parser.sitemaps.files import SitemapFile
from shapecrawl_schemas.crawls import Classifier, CrawlSettings
from shapecrawl_schemas.pages import Link, PageImage
from shapecrawl_web.relevance import Subject
from shapecrawl_web.robots_meta import refusals

MAX_SITEMAP_LINKS = 200_000
MAX_SITEMAP_IMAGES = 200_000


def read_sitemap(
    file: SitemapFile,
    url: str,
    settings: CrawlSettings,
    directives: Iterable[str] = (),
    opt_outs: Collection[str] = (),
    classifier: Classifier | None = None,
    sees: bool = False,
) -> PageContent:
    # Sites send noindex with a sitemap to keep the file itself out of search results.
    refused = refusals(directives, set(opt_outs) - {"noindex", "none"})
    content = PageContent([], [], "", kind="sitemap")
    links: dict[str, Link] = {}
    images: dict[str, PageImage] = {}
    for entry in entries(file, url):
        if isinstance(entry, Link) and not entry.kind and names_an_image(entry.url):
            entry = PageImage(url=entry.url, refusal=refused.links)
        if isinstance(entry, Link):
            entry.url = entry.url if entry.kind else as_crawled(entry.url, settings)
            entry.refusal = refused.links
            if len(links) < MAX_SITEMAP_LINKS:
                links.setdefault(entry.url, entry)
            else:
                content.links_left_out += 1
        elif len(images) >= MAX_SITEMAP_IMAGES:
            content.images_left_out += 1
        elif settings.images:
            entry.page = entry.page and as_crawled(entry.page, settings)
            if refused.images:
                entry = PageImage(url=entry.url, page=entry.page, refusal=refused.images)
            images.setdefault(entry.url, entry)
    content.links, content.images = list(links.values()), list(images.values())
    if settings.has_subject:
        content.images = Judgement(Subject(settings, classifier, sees=sees)).of_images(content.images)
    dated = (f"{link.url} {link.modified_at}" for link in content.links)
    content.content_hash = digest([repr(refused), *sorted(dated), *sorted(images)])
    return content
