"""The URLs that a result leads to. No I/O."""

from collections.abc import Iterator

from shapecrawl_indexer.admission import Candidate
from shapecrawl_indexer.visits import redirect_fault
from shapecrawl_runtime.urls import canonical, resolve
from shapecrawl_schemas.pages import ParsedPage
from shapecrawl_schemas.urls import Discovery, UrlStatus
from shapecrawl_store.tables import UrlRow

_WORDS = 300


def announced(status: UrlStatus) -> Candidate:
    found = status.discovery or Discovery()
    return Candidate(status.url, at=status.at, **found.model_dump())


def on_page(row: UrlRow, page: ParsedPage) -> Iterator[Candidate]:
    depth = row.depth + 1
    for image in page.images:
        words = image.alt or image.caption or image.title
        yield Candidate(image.url, "image", False, depth, -depth, 0, row.url, words[:_WORDS])
    for link in page.links:
        yield Candidate(link.url, "page", False, depth, -depth, 0, row.url, link.text[:_WORDS])


def redirect_target(row: UrlRow, status: UrlStatus) -> Candidate | None:
    location = resolve(status.location) if status.location else None
    if location is None or redirect_fault(row, location):
        return None
    # A site that insists on a parameter that we drop would otherwise send us in a circle.
    url = location if canonical(location) == row.url else canonical(location)
    return Candidate(
        url, row.kind, row.seed, row.depth, row.priority, row.hops + 1, row.page, row.text, status.at
    )
