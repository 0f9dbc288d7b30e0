"""What a worker process does with one fetched page."""

from typing import NamedTuple

from shapecrawl_parser.page import read_page
from shapecrawl_parser.parts import encode_in_parts
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_schemas.pages import ParsedPage, RawPage
from shapecrawl_schemas.records import Record


class Parsed(NamedTuple):
    records: list[Record]
    """Already encoded, so that the event loop only passes them on."""
    links_left_out: int
    images_left_out: int


def parse(raw: RawPage, body: bytes, settings: CrawlSettings) -> Parsed:
    content = read_page(body, raw.url, raw.fetch.content_type, settings)
    page = ParsedPage(
        **raw.reference(),
        fetch=raw.fetch,
        title=content.title,
        text=content.text,
        keywords=content.keywords,
        relevance=content.relevance,
        links=content.links,
        images=content.images,
    )
    records, without_room = encode_in_parts(page)
    return Parsed(records, content.links_left_out, content.images_left_out + without_room)
