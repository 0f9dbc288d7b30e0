"""The cluster's store: MongoDB, with images in GridFS.

This is the only module that imports motor, and it makes only calls that PyMongo's own
asynchronous client has too.
"""

import contextlib
import copy
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

from motor.motor_asyncio import AsyncIOMotorClient
from pymongo import IndexModel, ReadPreference, ReplaceOne, UpdateOne, WriteConcern
from pymongo.errors import ConfigurationError, OperationFailure

from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_store.backends.mongo_buckets import BUCKET, BUCKETS, indexes_of, share
from shapecrawl_store.backends.mongo_sharding import shard_collections
from shapecrawl_store.blobs import gridfs
from shapecrawl_store.blobs.gridfs import GridFsBlobs
from shapecrawl_store.interface import (
    FORMAT_VERSION,
    Above,
    AtMost,
    Between,
    Change,
    In,
    NotIn,
    Size,
    StartsWith,
    StoreRefused,
    Where,
    check_format,
)
from shapecrawl_store.migrations.runner import MIGRATIONS, NotMigrated, log_progress, migrate, pending_steps
from shapecrawl_store.mongo_errors import insert_missing, our_errors
from shapecrawl_store.mongo_writes import WriteGuard
from shapecrawl_store.originals import Originals
from shapecrawl_store.table import R, Table
from shapecrawl_store.tables import TABLES, URLS

_WRITE_CONCERN = re.compile("[?&](w=|journal=false)", re.IGNORECASE)
_MAJORITY_TIMEOUT_MS = 10_000
_INDEX_NOT_FOUND = 27
# A quarter of the usual size. MongoDB writes a page out whole, however little of it has changed.
_SMALL_PAGES = {"storageEngine": {"wiredTiger": {"configString": "leaf_page_max=4KB"}}}
_SELECTION_OPTION = "serverSelectionTimeoutMS"

Document = dict[str, Any]


def _key(name: str) -> str:
    return "_id" if name == "id" else name


def _ordering(fields: Sequence[str]) -> list[tuple[str, int]]:
    return [(_key(name.lstrip("-")), -1 if name.startswith("-") else 1) for name in fields]


def _index(table: Table[Any], fields: Sequence[str]) -> IndexModel:
    if flags := {name: True for name in fields if name in table.partial}:
        return IndexModel(_ordering(fields), name="_".join(fields), partialFilterExpression=flags)
    return IndexModel(_ordering(fields))


def _filter(where: Where) -> Document:
    query: Document = {}
    for name, test in where.items():
        match test:
            case In(values):
                query[_key(name)] = {"$in": list(values)}
            case NotIn(values):
                query[_key(name)] = {"$nin": list(values)}
            case Above(bound):
                query[_key(name)] = {"$gt": bound}
            case AtMost(bound):
                query[_key(name)] = {"$lte": bound}
            case Between(above, at_most):
                query[_key(name)] = {"$gt": above, "$lte": at_most}
            case StartsWith(prefixes):
                query[_key(name)] = {"$in": [re.compile(f"^{re.escape(prefix)}") for prefix in prefixes]}
            case Shard():
                query |= share(test)
            case _:
                query[_key(name)] = {"$eq": test}
    return query


def _stored(table: Table[Any], fields: Mapping[str, Any]) -> Document:
    nested = table.nested
    return {
        _key(name): nested[name].dump_python(value, mode="json") if name in nested else value
        for name, value in fields.items()
    }


def _document(table: Table[R], row: R) -> Document:
    document = _stored(table, table.fields_of(row))
    if table.owned:
        document[BUCKET] = document["slot"] % BUCKETS
    return document


def _loaded(table: Table[R], document: Document) -> R:
    document["id"] = document.pop("_id")
    fields = {name: value for name, value in document.items() if name in table.types}
    for name, adapter in table.nested.items():
        if name in fields:
            fields[name] = adapter.validate_python(fields[name])
    return table.row(**fields)


class MongoStore:
    results_lag = 3600.0  # They may still wait on Kafka.

    def __init__(self, url: str, database: str, *, write: bool) -> None:
        # The driver's own 30 s is long to wait for an error. The connection string may say otherwise.
        options: dict[str, Any] = (
            {} if _SELECTION_OPTION.lower() in url.lower() else {_SELECTION_OPTION: 3000}
        )
        if not _WRITE_CONCERN.search(url):
            # A lone server otherwise acknowledges writes that a crash within 100 ms would undo.
            options["w"] = "majority"
        try:
            self._client: AsyncIOMotorClient[Document] = AsyncIOMotorClient(url, **options)
        except OSError as error:
            raise StoreRefused(
                f"A TLS file that SHAPECRAWL_MONGO names cannot be used: {error.strerror}."
            ) from None
        except (ConfigurationError, ValueError):
            # The driver's message may quote the password.
            raise StoreRefused(
                "SHAPECRAWL_MONGO is not a usable connection string. It looks like mongodb://host:27017 or "
                "mongodb://user:password@host:27017, with any of :/?#[]@% in the password percent-encoded."
            ) from None
        # Without a timeout, a write waits in silence for as long as the majority is away.
        concern: dict[str, Any] = {"wtimeout": _MAJORITY_TIMEOUT_MS, **self._client.write_concern.document}
        self._database = self._client.get_database(
            database,
            # A writer decides by what it reads, and a secondary may not have its last write yet.
            read_preference=ReadPreference.PRIMARY if write else None,
            write_concern=WriteConcern(**concern),
        )
        self._guard = WriteGuard(self._database[URLS.name])
        self._files = GridFsBlobs(self._database, self._guard)
        self.blobs = Originals(self, self._files)

    @classmethod
    async def open(cls, url: str, database: str, *, write: bool, ahead: bool = False) -> Self:
        """A writer migrates the store. A reader raises `NotMigrated` if that is still to do."""
        store = cls(url, database, write=write)
        try:
            with our_errors():
                await (store._prepare(ahead) if write else store._require_migrated())
        except BaseException:
            await store.close()
            raise
        return store

    async def _format(self) -> int:
        """0 for a new database."""
        found = await self._database["meta"].find_one({"_id": "format"})
        version = int(found["version"]) if found else 0
        check_format(version, f"The MongoDB database {self._database.name}")
        return version

    async def _mark_format(self) -> None:
        mark = {"$max": {"version": FORMAT_VERSION}}
        await self._database["meta"].update_one({"_id": "format"}, mark, upsert=True)

    async def _prepare(self, ahead: bool) -> None:
        version = await self._format()
        if 0 < version < FORMAT_VERSION:
            log_progress(name="create_indexes")
            await self._mark_format()
        for table in TABLES:
            if table.scattered and version == 0:
                # It may exist already, and a hosted service may refuse options for the storage engine.
                with contextlib.suppress(OperationFailure):
                    await self._database.command("create", table.name, indexOptionDefaults=_SMALL_PAGES)
            if indexes := [_index(table, index) for index in indexes_of(table)]:
                await self._database[table.name].create_indexes(indexes)
        await self._files.create_index()
        await migrate(self, ahead=ahead and version > 0)
        if version == 0:
            # Last, so that a reader which starts meanwhile does not take it for half migrated.
            await self._mark_format()

    async def _require_migrated(self) -> None:
        if await self._format() and await pending_steps(self):
            raise NotMigrated(
                f"The MongoDB database {self._database.name} is from an earlier release, and is not yet "
                "migrated. Run `shapecrawl setup`, or wait for the one that is running to end."
            )

    async def is_migrated(self) -> bool:
        """Whether a writer of this release has made or migrated it, with all its indexes."""
        with our_errors():
            if await self._format() < FORMAT_VERSION or await pending_steps(self):
                return False
            for table in TABLES:
                indexes = await self._database[table.name].index_information()
                present = [index["key"] for index in indexes.values()]
                if any(_ordering(index) not in present for index in indexes_of(table)):
                    return False
        return True

    async def shard(self) -> int:
        """Behind a `mongos`, shards the collections that are not yet, and returns how many there are."""
        keys = {table.name: _key(table.shard_key) for table in (*TABLES, MIGRATIONS)}
        with our_errors():
            return await shard_collections(self._database, keys | {"meta": "_id"} | gridfs.SHARD_KEYS)

    async def may_write(self) -> bool:
        with our_errors():
            status = (await self._database.command("connectionStatus", showPrivileges=True))["authInfo"]
        actions = {
            action
            for privilege in status["authenticatedUserPrivileges"]
            if privilege["resource"].get("db") in ("", self._database.name)
            and privilege["resource"].get("collection") == ""
            for action in privilege["actions"]
        }
        return not status["authenticatedUsers"] or actions >= {"insert", "update", "remove", "createIndex"}

    def primary(self) -> Self:
        view = copy.copy(self)
        view._database = self._database.with_options(read_preference=ReadPreference.PRIMARY)
        return view

    async def get(self, table: Table[R], ids: Collection[str]) -> dict[str, R]:
        return {row.id: row for row in await self.find(table, {"id": In(ids)}, limit=len(ids))}

    async def find(self, table: Table[R], where: Where, *, order: Sequence[str] = (), limit: int) -> list[R]:
        if limit <= 0:
            return []
        async with self._guard.reading():
            cursor = self._database[table.name].find(
                _filter(where), sort=_ordering(order) or None, limit=limit, batch_size=min(limit, 100_000)
            )
            return [_loaded(table, document) for document in await cursor.to_list(None)]

    async def count(
        self, table: Table[Any], where: Where, by: Sequence[str] = (), *, summing: str | None = None
    ) -> dict[tuple[Any, ...], int]:
        each = f"${summing}" if summing else 1
        group = {"_id": {name: f"${_key(name)}" for name in by}, "rows": {"$sum": each}}
        async with self._guard.reading():
            cursor = self._database[table.name].aggregate([{"$match": _filter(where)}, {"$group": group}])
            groups = await cursor.to_list(None)
        # A field that is null and one that is missing are grouped apart.
        counts: Counter[tuple[Any, ...]] = Counter()
        for found in groups:
            counts[tuple(found["_id"].get(name) for name in by)] += found["rows"]
        return dict(+counts)

    async def insert(self, table: Table[R], rows: Sequence[R]) -> None:
        async with self._guard.writing():
            await insert_missing(self._database[table.name], [_document(table, row) for row in rows])

    async def put(self, table: Table[R], rows: Sequence[R]) -> None:
        operations = [ReplaceOne({"_id": row.id}, _document(table, row), True) for row in rows]
        await self._write(table, operations, {row.id for row in rows})

    async def update(self, table: Table[Any], changes: Sequence[Change]) -> int:
        return await self._write(
            table,
            [
                UpdateOne({"_id": change.id, **_filter(change.when)}, {"$set": _stored(table, change.fields)})
                for change in changes
            ],
            {change.id for change in changes},
        )

    async def _write(self, table: Table[Any], operations: list[Any], ids: set[str]) -> int:
        if not operations:
            return 0
        # To keep an order, mongos waits for a confirmation at each change of shard.
        ordered = len(ids) < len(operations)
        async with self._guard.writing():
            return (await self._database[table.name].bulk_write(operations, ordered=ordered)).matched_count

    async def delete(self, table: Table[Any], where: Where) -> None:
        async with self._guard.writing():
            await self._database[table.name].delete_many(_filter(where))

    async def ids(self, table: Table[Any], after: str, limit: int) -> list[str]:
        async with self._guard.reading():
            cursor = self._database[table.name].find(
                {"_id": {"$gt": after}}, ["_id"], sort=[("_id", 1)], limit=limit
            )
            return [document["_id"] for document in await cursor.to_list(None)]

    async def fill_defaults(self, table: Table[Any], ids: Collection[str]) -> None:
        defaults = _stored(table, table.defaults)
        lacking = {"_id": {"$in": list(ids)}, "$or": [{name: None} for name in defaults]}
        filled = {name: {"$ifNull": [f"${name}", {"$literal": value}]} for name, value in defaults.items()}
        async with self._guard.writing():
            await self._database[table.name].update_many(lacking, [{"$set": filled}])

    async def fill_buckets(self, table: Table[Any], ids: Collection[str]) -> None:
        lacking, bucket = {"_id": {"$in": list(ids)}, BUCKET: None}, {"$mod": ["$slot", BUCKETS]}
        async with self._guard.writing():
            await self._database[table.name].update_many(lacking, [{"$set": {BUCKET: bucket}}])

    async def drop_index(self, table: Table[Any], index: Sequence[str]) -> None:
        with our_errors():
            try:
                await self._database[table.name].drop_index(_ordering(index))
            except OperationFailure as error:
                if error.code != _INDEX_NOT_FOUND:
                    raise

    async def settle(self) -> None:
        await self._guard.settle()

    async def size(self) -> Size:
        with our_errors():
            stats = await self._database.command("dbStats")
        free = int(stats["fsTotalSize"] - stats["fsUsedSize"]) if stats.get("fsTotalSize", 0) > 0 else None
        return Size("mongodb", int(stats["storageSize"] + stats["indexSize"]), free)

    async def close(self) -> None:
        self._client.close()
