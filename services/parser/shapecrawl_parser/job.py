"""What a worker process does with one fetched page."""

from collections.abc import Collection
from typing import NamedTuple

from shapecrawl_parser.parts import encode_files, encode_in_parts
from shapecrawl_schemas.crawls import Classifier, CrawlSettings
from shapecrawl_schemas.pages import ParsedPage, RawPage
from shapecrawl_schemas.records import Record
from shapecrawl_web.steps import Steps


class Parsed(NamedTuple):
    records: list[Record]
    """Already encoded, so that the event loop only passes them on."""
    links_left_out: int
    images_left_out: int
    cut: bool
    """A sitemap or a sheet was too large or its gzip broken, so its end was not read."""


def parse(
    raw: RawPage,
    body: bytes,
    settings: CrawlSettings,
    opt_outs: Collection[str],
    classifier: Classifier | None = None,
    sees: bool = False,
) -> Steps[Parsed]:
    # The service imports this module to name the job, and only its workers should load the readers.
    from shapecrawl_parser.reading import read_body

    content, cut = yield from read_body(raw, body, settings, opt_outs, classifier, sees)
    yield
    page = ParsedPage(
        **raw.reference(),
        fetch=raw.fetch,
        kind=content.kind,
        refusal=content.refusal,
        reserved=content.reserved or None,
        login=content.login,
        canonical=content.canonical,
        content_hash=content.content_hash,
        simhash=content.simhash,
        title=content.title,
        text=content.text,
        keywords=content.keywords,
        relevance=content.relevance,
        matches=content.matches,
        subject=settings.reading_id(classifier, sees),
        links=content.links,
        images=content.images,
        styles=content.styles,
        sheet=content.sheet,
    )
    records, without_room = encode_in_parts(page)
    records = [*encode_files(page, content.files), *records]
    return Parsed(records, content.links_left_out, content.images_left_out + without_room, cut)
