"""Which hosts belong to a crawl."""

from collections.abc import Collection, Iterable, Sequence

from shapecrawl_runtime.cache import BoundedCache
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_store.interface import Store
from shapecrawl_store.table import row_id
from shapecrawl_store.tables import SITES, SiteRow
from shapecrawl_web.urls import domain_of


def _site(scope: str, host: str) -> str:
    return f"host {host}" if scope == "host" else f"domain {domain_of(host)}"


class Scope:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: BoundedCache[str, bool] = BoundedCache(50_000)
        self._sizes: dict[str, int] = {}

    async def lacking(self, crawl: str, seed_hosts: Iterable[str]) -> list[SiteRow]:
        """What these seeds add to the scope. Both forms are kept, so that the setting can change later."""
        sites = {_site(scope, host) for host in seed_hosts for scope in ("host", "domain")}
        rows = {row_id(crawl, site): site for site in sites}
        missing = rows.keys() - await self._present(rows)
        return [SiteRow(site_id, crawl, rows[site_id]) for site_id in missing]

    async def extend(self, rows: Sequence[SiteRow]) -> None:
        self._sizes.clear()
        await self._store.insert(SITES, rows)

    async def inside(self, config: CrawlConfig, hosts: Iterable[str]) -> set[str]:
        if config.settings.scope == "web":
            return set(hosts)
        ids = {host: row_id(config.name, _site(config.settings.scope, host)) for host in set(hosts)}
        present = await self._present(ids.values())
        return {host for host, site_id in ids.items() if site_id in present}

    async def size(self, crawl: str, *, afresh: bool) -> int:
        """`afresh` if others may have extended it."""
        size = None if afresh else self._sizes.get(crawl)
        if size is None:
            size = sum((await self._store.count(SITES, {"crawl": crawl})).values())
        self._sizes.pop(crawl, None)
        if not afresh:
            self._sizes[crawl] = size
        return size

    async def _present(self, ids: Collection[str]) -> set[str]:
        known = {site_id for site_id in ids if self._known.get(site_id)}
        found = await self._store.get(SITES, set(ids) - known)
        for site_id in found:
            self._known.put(site_id, True)
        return known | found.keys()
