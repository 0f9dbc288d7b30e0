"""The fetcher's part in rendering: which pages go to a browser, and the answers to its requests. No I/O."""

from shapecrawl_fetcher.fetch import Visit
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_schemas.pages import RawPage
from shapecrawl_schemas.records import Record, encode
from shapecrawl_schemas.rendering import ResourceReply, UnrenderedPage
from shapecrawl_schemas.topics import PAGES_RAW, PAGES_UNRENDERED, RESOURCES_FETCHED
from shapecrawl_web.scripted import looks_scripted
from shapecrawl_web.urls import host_of

# Cookies stay with the fetcher. Link, Refresh and the like would only make the browser ask for more.
_FOR_THE_BROWSER = (
    "content-type",
    "cache-control",
    "access-control-allow-origin",
    "access-control-allow-credentials",
    "cross-origin-resource-policy",
    "x-content-type-options",
    "x-frame-options",
)
_LONGEST_HEADER = 1000


def page_record(page: RawPage, visit: Visit, crawl: CrawlSettings) -> Record:
    """For the renderer if the page is to be rendered, and else for the parser."""
    body = visit.body
    if page.kind == "page" and _is_html(page, body):
        if crawl.render == "always" or looks_scripted(body):
            page.fetch.rendering = "scripted"
        if page.fetch.rendering and crawl.render != "off":
            unrendered = UnrenderedPage(**dict(page), expires=visit.ticket.task.expires)
            return encode(PAGES_UNRENDERED, host_of(page.url), unrendered, body)
    return encode(PAGES_RAW, page.url, page, body)


def _is_html(page: RawPage, body: bytes) -> bool:
    """A seed may be a sitemap or a feed, under any label."""
    start = body[:512].lower()
    if any(root in start for root in (b"<urlset", b"<sitemapindex", b"<rss", b"<feed", b"<rdf:")):
        return False
    return "html" in page.fetch.content_type.lower() or b"<html" in start or b"<!doctype html" in start


def reply_record(visit: Visit, now: float) -> Record:
    resource, ended = visit.ticket.task.resource, visit.ended
    assert resource
    reply = ResourceReply(id=resource.id)
    head = visit.transfer.head if visit.allowed and visit.transfer else None
    if head and (ended is None or ended.reason in ("empty", "type") or head.status >= 300):
        reply.http_status = head.status
        found = {name: head.header(name)[:_LONGEST_HEADER] for name in _FOR_THE_BROWSER}
        reply.headers = {name: value for name, value in found.items() if value}
    if ended and ended.location and head:
        reply.headers["location"] = ended.location
    elif ended and ended.reason != "empty":
        reply.reason, reply.retry = ended.reason, ended.retry
        reply.detail = ended.detail[:500].encode(errors="replace").decode()
        if ended.outcome == "deferred":
            reply.http_status, reply.not_before = None, now + (ended.wait or 0)
    return encode(RESOURCES_FETCHED, resource.reply_to, reply, visit.body)
