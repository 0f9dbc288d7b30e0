"""The links between a crawl's fetched pages, as numbers. No I/O."""

from array import array
from collections.abc import Iterable

from shapecrawl_indexer.discoveries import target_of
from shapecrawl_indexer.visits import MOST_HOPS
from shapecrawl_runtime.urls import domain_of
from shapecrawl_store.tables import PageRow, UrlRow


class LinkGraph:
    """All URLs are added before any link."""

    def __init__(self) -> None:
        self.pages: dict[str, int] = {}
        self.sites, self.sources, self.targets = array("i"), array("i"), array("i")
        self._site_numbers: dict[str, int] = {}
        self._redirects: dict[str, str] = {}

    def add_urls(self, rows: Iterable[UrlRow]) -> None:
        for row in rows:
            if row.state == "redirected" and (target := target_of(row.url, row.location)):
                self._redirects[row.url] = target
            elif (row.kind, row.state) == ("page", "fetched"):
                self.pages[row.url] = len(self.pages)
                self.sites.append(self._site_numbers.setdefault(domain_of(row.host), len(self._site_numbers)))

    def add_links(self, pages: Iterable[PageRow]) -> None:
        for page in pages:
            if (source := self.pages.get(page.url)) is not None:
                ends = {self.pages.get(self.end_of(url), source) for url in page.links} - {source}
                self.sources.extend([source] * len(ends))
                self.targets.extend(ends)

    def end_of(self, url: str) -> str:
        """Where the URL's redirects lead."""
        for _ in range(MOST_HOPS):
            if url not in self._redirects:
                break
            url = self._redirects[url]
        return url
