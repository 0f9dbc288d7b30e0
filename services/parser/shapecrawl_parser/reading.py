"""A fetched body, read as the page, sitemap or style sheet that it is. No I/O."""

from collections.abc import Collection

from shapecrawl_parser.page import PageContent, read_in_steps
from shapecrawl_parser.read_sheet import read_sheet
from shapecrawl_parser.read_sitemap import read_sitemap
from shapecrawl_parser.sitemaps.files import sitemap_in
from shapecrawl_schemas.crawls import Classifier, CrawlSettings
from shapecrawl_schemas.pages import RawPage
from shapecrawl_web.steps import Steps
from shapecrawl_web.usage import reservations


def read_body(
    raw: RawPage,
    body: bytes,
    settings: CrawlSettings,
    opt_outs: Collection[str],
    classifier: Classifier | None,
    sees: bool,
) -> Steps[tuple[PageContent, bool]]:
    """Also whether its end could not be read."""
    fetch, directives = raw.fetch, raw.fetch.directives or ()
    sitemap = None if raw.sheet else sitemap_in(body, expected=raw.kind == "sitemap")
    cut = bool(sitemap and sitemap.cut)
    if raw.sheet:
        content, cut = read_sheet(body, raw.url, fetch.content_type, settings)
    elif sitemap:
        content = read_sitemap(sitemap, raw.url, settings, directives, opt_outs, classifier, sees)
    else:
        content = yield from read_in_steps(
            body, raw.url, fetch.content_type, settings, directives, opt_outs, fetch.at, classifier, sees
        )
    content.reserve(reservations(directives) if sitemap else content.reserved)
    return content, cut
