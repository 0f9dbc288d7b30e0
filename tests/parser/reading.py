"""A body, taken through the parser's job and the records that it writes."""

from shapecrawl_parser.job import parse
from shapecrawl_runtime.bus.interface import check_sizes
from shapecrawl_runtime.settings import OPT_OUTS
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_schemas.pages import ParsedPage, RawPage
from shapecrawl_schemas.records import decode
from shapecrawl_schemas.topics import JSON_RECORD_BYTES, PAGES_PARSED
from shapecrawl_schemas.urls import Fetch
from shapecrawl_web.steps import finish

SITE = "http://site.test/"
MARCH_4_2025 = 1_741_089_600


def parts_of(
    body, *, kind="page", directives=None, opt_outs=OPT_OUTS, at=MARCH_4_2025, **crawl
) -> list[ParsedPage]:
    raw = RawPage(url=SITE + "page", kind=kind, fetch=Fetch(at=at, directives=directives))
    body = body.encode() if isinstance(body, str) else body
    records = finish(parse(raw, body, CrawlSettings(**crawl), opt_outs)).records
    check_sizes(records, JSON_RECORD_BYTES)
    return [decode(PAGES_PARSED, record) for record in records]


def parsed(body, **options) -> ParsedPage:
    (page,) = parts_of(body, **options)
    return page


def paths(found) -> list[str]:
    return [item.url.removeprefix(SITE) for item in found]
