"""The store as it would be if it held only some crawls.

- A table for which there is no rule here cannot be read at all, and nothing can be written.
- An image is there while one of the crawls shows it, with only their URLs, pages and words.
- A host is there if one of the crawls has a URL on it.
"""

from collections import Counter
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn, get_args

from shapecrawl_control.crawls import stored_crawls
from shapecrawl_schemas.access import CrawlSet
from shapecrawl_schemas.crawls import ALL_CRAWLS
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store.blobs.interface import BlobStore
from shapecrawl_store.interface import Above, Change, In, Size, StartsWith, Store, Where, scan
from shapecrawl_store.table import R, Table
from shapecrawl_store.tables import (
    CRAWLS,
    HOSTS,
    IMAGES,
    JOBS,
    LISTINGS,
    REPROCESSINGS,
    REVIEWS,
    URLS,
    Queue,
)
from shapecrawl_store.tables.access import AUDIT
from shapecrawl_store.tables.watches import WATCHES

_BATCH = 500
_HASH_FIELDS: dict[Table[Any], str] = {IMAGES: "id", REVIEWS: "id", JOBS: "sha256"}
_SIFTED = (CRAWLS, HOSTS, LISTINGS, REPROCESSINGS, WATCHES, *_HASH_FIELDS)


class Forbidden(ShapecrawlError):
    def __init__(self, message: str = "This needs a token for all crawls.") -> None:
        super().__init__(message)


class LimitedStore:
    """Make one for each request, since it remembers which crawls there are."""

    def __init__(self, whole: Store, crawls: CrawlSet) -> None:
        self._whole = whole
        self._crawls = crawls
        self._names: list[str] | None = None

    @property
    def blobs(self) -> BlobStore:
        return _LimitedBlobs(self._whole.blobs, self)

    def primary(self) -> "LimitedStore":
        return LimitedStore(self._whole.primary(), self._crawls)

    async def get(self, table: Table[R], ids: Collection[str]) -> dict[str, R]:
        field = _crawl_field(table)
        rows = list((await self._whole.get(table, ids)).values())
        if field:
            return {row.id: row for row in rows if getattr(row, field) in self._crawls}
        return {row.id: row for row in await self._sifted(table, rows)}

    async def find(self, table: Table[R], where: Where, *, order: Sequence[str] = (), limit: int) -> list[R]:
        field = _crawl_field(table)
        if field:
            return await self._whole.find(table, await self._narrowed(where, field), order=order, limit=limit)
        # A short answer has to mean that there is no more, so it reads on past the rows of others.
        pages = list(order) == ["id"] and isinstance(where.get("id", Above("")), Above)
        found: list[R] = []
        size = limit
        while True:
            rows = await self._whole.find(table, where, order=order, limit=size)
            found = (found if pages else []) + await self._sifted(table, rows)
            if len(found) >= limit or len(rows) < size:
                return found[:limit]
            if pages:
                where, size = {**where, "id": Above(rows[-1].id)}, max(limit, _BATCH)
            else:
                size *= 4

    async def count(
        self, table: Table[Any], where: Where, by: Sequence[str] = (), *, summing: str | None = None
    ) -> dict[tuple[Any, ...], int]:
        field = _crawl_field(table)
        if field:
            return await self._whole.count(table, await self._narrowed(where, field), by, summing=summing)
        counts: Counter[tuple[Any, ...]] = Counter()
        if table in _HASH_FIELDS:
            groups = await self._whole.count(table, where, [_HASH_FIELDS[table], *by], summing=summing)
            shown = await self.shown_among({sha256 for sha256, *_ in groups})
            for (sha256, *group), number in groups.items():
                counts[tuple(group)] += number if sha256 in shown else 0
        else:
            async for rows in self._all(table, where):
                for row in rows:
                    counts[tuple(getattr(row, name) for name in by)] += (
                        getattr(row, summing) if summing else 1
                    )
        return dict(+counts)

    async def shown_among(self, hashes: Collection[str]) -> set[str]:
        asked, shown = list(hashes), set[str]()
        for start in range(0, len(asked), _BATCH):
            shown.update(await self.get(LISTINGS, asked[start : start + _BATCH]))
        return shown

    async def insert(self, table: Table[R], rows: Sequence[R]) -> NoReturn:
        raise Forbidden

    async def put(self, table: Table[R], rows: Sequence[R]) -> NoReturn:
        raise Forbidden

    async def update(self, table: Table[Any], changes: Sequence[Change]) -> NoReturn:
        raise Forbidden

    async def delete(self, table: Table[Any], where: Where) -> NoReturn:
        raise Forbidden

    async def settle(self) -> None:
        await self._whole.settle()

    async def size(self) -> Size:
        raise Forbidden

    async def close(self) -> None:
        """The whole store belongs to whoever opened it."""

    async def _all(self, table: Table[R], where: Where) -> AsyncIterator[list[R]]:
        if "id" in where:
            most = sum((await self._whole.count(table, where)).values())
            yield await self.find(table, where, limit=most + 1)
        else:
            async for rows in scan(self, table, where):
                yield rows

    async def _narrowed(self, where: Where, field: str) -> Where:
        asked = where.get(field)
        if isinstance(asked, str):
            return where if asked in self._crawls else {**where, field: In([])}
        if isinstance(asked, In):
            return {**where, field: In([name for name in asked.values if name in self._crawls])}
        if field in where:
            raise Forbidden
        if field == "crawl":
            return {**where, field: In(await self._known_names())}
        # The audit log also tells of crawls that were deleted.
        logged = await self._whole.count(AUDIT, {field: StartsWith(self._crawls.prefixes)}, [field])
        return {**where, field: In([*self._crawls.names, *(name for (name,) in logged)])}

    async def _known_names(self) -> list[str]:
        if self._names is None:
            stored = await stored_crawls(self._whole) if self._crawls.prefixes else {}
            self._names = sorted({*self._crawls.names, *(name for name in stored if name in self._crawls)})
        return self._names

    async def _sifted(self, table: Table[Any], rows: list[Any]) -> list[Any]:
        crawls = self._crawls
        if table is CRAWLS:
            return [row for row in rows if row.id in crawls or row.id == ALL_CRAWLS]
        if table is WATCHES:
            return [row for row in rows if row.watch and row.watch.crawl in crawls]
        if table is REPROCESSINGS:
            return [row for row in rows if row.request.crawl in crawls]
        if table is HOSTS:
            hosts = await self._hosts_among([row.id for row in rows])
            return [row for row in rows if row.id in hosts]
        if table is LISTINGS:
            owned = ((row, [name for name in row.appearances.crawls if name in crawls]) for row in rows)
            return [replace(row, appearances=row.appearances.in_crawls(own)) for row, own in owned if own]
        field = _HASH_FIELDS[table]
        shown = await self.shown_among({getattr(row, field) for row in rows})
        return [row for row in rows if getattr(row, field) in shown]

    async def _hosts_among(self, hosts: list[str]) -> set[str]:
        # Naming every queue lets the index reach the host.
        own = {"crawl": In(await self._known_names()), "queue": In(get_args(Queue))}
        left = set(hosts)
        # Each batch settles at least one host, so no host's URLs are all read.
        while left and (rows := await self._whole.find(URLS, {**own, "host": In(left)}, limit=len(left))):
            left -= {row.host for row in rows}
        return set(hosts) - left


def _crawl_field(table: Table[Any]) -> str | None:
    """The field that names a row's crawl, or None for a table whose rows are sifted."""
    if table is AUDIT:
        return "of_crawl"
    if table in _SIFTED:
        return None
    if "crawl" in table.types:
        return "crawl"
    raise Forbidden


class _LimitedBlobs:
    def __init__(self, whole: BlobStore, store: LimitedStore) -> None:
        self._whole = whole
        self._store = store

    async def get(self, sha256: str) -> bytes | None:
        return await self._whole.get(sha256) if await self._store.shown_among([sha256]) else None

    async def exists(self, hashes: Collection[str]) -> set[str]:
        return await self._whole.exists(await self._store.shown_among(hashes))

    async def put(self, files: Mapping[str, bytes]) -> NoReturn:
        raise Forbidden

    async def delete(self, sha256: str) -> NoReturn:
        raise Forbidden

    def scan(self, after: str = "") -> NoReturn:
        raise Forbidden
