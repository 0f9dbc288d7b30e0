"""The URLs that a result leads to, with the priorities of a plain breadth-first crawl. No I/O."""

from collections.abc import Iterator
from dataclasses import replace

from shapecrawl_indexer.strategies.classic import AFTER_TWO_LEVELS
from shapecrawl_indexer.urls.candidates import DISCOVERY_FIELDS, Candidate
from shapecrawl_indexer.urls.transitions import MOST_HOPS
from shapecrawl_indexer.urls.traps import family_of
from shapecrawl_schemas.crawls import CrawlSettings
from shapecrawl_schemas.pages import PageImage, ParsedPage
from shapecrawl_schemas.urls import Discovery, Fetch, Trail, UrlStatus
from shapecrawl_store.tables import PageRow, SightingRow, UrlRow
from shapecrawl_web.urls import canonical, canonical_link, host_of, origin_of, resolve

_WORDS = 300


def announced(status: UrlStatus) -> Candidate:
    found = status.discovery or Discovery()
    return Candidate(status.url, at=status.at, **dict(found))


def on_page(row: UrlRow, page: ParsedPage, settings: CrawlSettings, barren: int) -> Iterator[Candidate]:
    depth = row.depth + 1
    for image in page.images:
        yield _image(image, row.url, depth)
    for link in page.links:
        found = Candidate(
            link.url, "page", False, depth, -depth, 0, row.url, link.text[:_WORDS], link.refusal or ""
        )
        if barren:
            found.barren, found.family = barren, family_of(link.url, row)
        yield found
    if page.last:
        others = [*filter(None, [page.canonical]), *(folders_above(row.url) if settings.ascend else ())]
        for url in others:
            family = family_of(url, row) if barren else ""
            yield Candidate(url, depth=depth, priority=-depth, page=row.url, barren=barren, family=family)


def in_sitemap(row: UrlRow, part: ParsedPage) -> Iterator[Candidate]:
    for image in part.images:
        yield _image(image, image.page or row.url, row.depth + 2)
    for link in part.links:
        if link.kind != "sitemap":
            hint = min(max(0.5 if link.priority is None else link.priority, 0), 1)
            yield Candidate(
                link.url,
                depth=row.depth + 1,
                priority=AFTER_TWO_LEVELS - 1 + hint,
                page=row.url,
                modified_at=min(max(link.modified_at or 0, 0), part.fetch.at),
                changes_every=max(link.changes_every or 0, 0),
                trail=Trail(listed=hint),
            )
        elif row.hops < MOST_HOPS:  # Counted as hops, so that indexes of indexes end.
            found = Candidate(link.url, "sitemap", False, row.depth, AFTER_TWO_LEVELS, row.hops + 1, row.url)
            yield replace(found, trail=Trail(listed=1))


def leads_to_sitemaps(row: UrlRow, settings: CrawlSettings) -> bool:
    """A seed does, and so does the way into another host of its domain."""
    if not settings.sitemaps or settings.max_depth is not None or row.kind != "page":
        return False
    return row.seed or (settings.scope == "domain" and host_of(row.page or "") != row.host)


def sitemaps_of(row: UrlRow, fetch: Fetch) -> Iterator[Candidate]:
    for reference in (*(fetch.sitemaps or ()), "/sitemap.xml"):
        if url := canonical_link(reference, origin_of(row.url)):
            yield Candidate(url, "sitemap", depth=row.depth, priority=AFTER_TWO_LEVELS, page=row.url)


def folders_above(url: str) -> Iterator[str]:
    origin = origin_of(url)
    path = url.removeprefix(origin).partition("?")[0].rstrip("/")
    while path := path.rpartition("/")[0]:
        yield f"{origin}{path}/"


def target_of(url: str, location: str | None) -> str | None:
    """Where a redirect sends us."""
    location = resolve(location) if location else None
    if location is None:
        return None
    # A site that insists on a parameter that we drop would otherwise send us in a circle.
    return location if canonical(location) == url else canonical(location)


def redirect_target(row: UrlRow, url: str, status: UrlStatus) -> Candidate:
    inherited = {name: getattr(row, name) for name in DISCOVERY_FIELDS}
    written = resolve(status.location or "") if row.kind == "image" else None
    inherited |= {"written": written if written and written != url else "", "signed_at": 0}
    priority = row.priority if row.state == "queued" else -row.depth
    return replace(Candidate(url, at=status.at, **inherited), hops=row.hops + 1, priority=priority)


def _image(image: PageImage, page: str, depth: int) -> Candidate:
    words = (image.alt or image.caption or image.title)[:_WORDS]
    found = Candidate(image.url, "image", False, depth, -depth, 0, page, words, image.refusal or "")
    found.written, found.linked = (image.written or {}).get(image.url, ""), bool(image.linked)
    return found


def fallback(row: UrlRow, page: PageRow, sighting: SightingRow, *, by_relevance: bool) -> Candidate:
    """A lesser rendition that the page of this row now needs."""
    image = PageImage(url=sighting.image_url, alt=sighting.alt or sighting.caption or sighting.title)
    found = _image(image, row.url, row.depth + 1)
    found.written = page.written.get(found.url, "")
    if by_relevance:
        found.priority = 1 if sighting.relevance is None else sighting.relevance
    return found
