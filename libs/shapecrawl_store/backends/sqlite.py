"""The embedded store: SQLite in WAL mode, and a folder of images."""

import asyncio
import contextlib
import itertools
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock, Timeout

from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.telemetry import metrics
from shapecrawl_store.backends import sql
from shapecrawl_store.blobs.folder import FolderBlobs
from shapecrawl_store.interface import FORMAT_VERSION, Change, In, Size, StoreRefused, Where, check_format
from shapecrawl_store.migrations.runner import MIGRATIONS, NotMigrated, log_progress, migrate, pending_steps
from shapecrawl_store.originals import Originals
from shapecrawl_store.table import R, Table
from shapecrawl_store.tables import TABLES
from shapecrawl_store.tables.changes import CHANGES

T = TypeVar("T")

DATABASE_FILE = "store.sqlite"
_LOCK_FILE = "writer.lock"
_TABLES = (*TABLES, MIGRATIONS, CHANGES)
# A read that takes longer on the event loop is broken off, and repeated in the thread.
_QUICK_SECONDS, _QUICK_ROWS = 0.01, 1000
_STEPS_A_LOOK = 2000


class WriterRunning(StoreRefused):
    """Another process holds the data folder."""


def writer_runs(folder: Path) -> bool:
    try:
        with FileLock(folder / _LOCK_FILE, timeout=0):
            return False
    except Timeout:
        return True


def format_of(path: Path) -> int:
    if not path.exists():
        return 0
    # Closing a writable connection folds a leftover log into the file; a read-only one leaves a new log.
    mode = "ro" if Path(f"{path}-wal").exists() else "rw"
    uri = f"{path.resolve().as_uri()}?mode={mode}"
    with contextlib.closing(sqlite3.connect(uri, uri=True, timeout=30)) as connection:
        return int(connection.execute("PRAGMA user_version").fetchone()[0])


class SqliteStore:
    results_lag = 0.0  # The queues in memory end with the process.
    _connection: sqlite3.Connection

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="sqlite")
        self._pending: set[Future[Any]] = set()
        self._turn = threading.Lock()
        self._held = contextlib.ExitStack()
        self._closed = self._writer = False
        self.blobs = Originals(self, FolderBlobs(folder / "images", self._call))

    @classmethod
    async def open(cls, folder: Path, *, write: bool) -> Self:
        """A writer migrates the store. A reader raises `NotMigrated` if that is still to do."""
        store = cls(folder)
        try:
            await store._call(lambda: store._open(write))
            if write:
                await migrate(store)
            elif not await store._is_migrated():
                raise NotMigrated(
                    f"The store in {folder} is from an earlier release. Run `shapecrawl setup` to migrate it."
                )
        except BaseException as error:
            await store.close()
            if isinstance(error, Unavailable):
                raise StoreRefused(str(error)) from error
            raise
        return store

    def _open(self, write: bool) -> None:
        path = self._folder / DATABASE_FILE
        if not write and not path.exists():
            raise StoreRefused(
                f"There is no store in {self._folder}. Run `shapecrawl crawl URL` or `shapecrawl add PATH` "
                "first, or set SHAPECRAWL_DATA to the folder that holds one."
            )
        version = format_of(path)
        check_format(version, f"The store in {self._folder}")
        if write:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._lock()
        self._connection = sqlite3.connect(path, timeout=30, check_same_thread=False)
        self._held.callback(self._connection.close)
        self._writer = write
        if write:
            self._connection.execute("PRAGMA journal_mode = WAL")
            self._connection.execute("PRAGMA synchronous = NORMAL")
            self._connection.execute("PRAGMA wal_autocheckpoint = 8000")
            self._connection.execute("PRAGMA cache_size = -32000")
            self._connection.execute("PRAGMA secure_delete = ON")
            if 0 < version < FORMAT_VERSION:
                log_progress(name="create_indexes")
                # At once, since building an index can take minutes.
                self._connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                for table in _TABLES:
                    sql.create(self._connection, table)
                sql.log_changes(self._connection)
                self._connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        elif version == 0:
            raise StoreRefused(f"The store in {self._folder} is still empty. Crawl or add something first.")

    async def _is_migrated(self) -> bool:
        lacking = await self._call(lambda: any(sql.missing_columns(self._connection, one) for one in _TABLES))
        return not lacking and not await pending_steps(self)

    def _lock(self) -> None:
        try:
            self._held.enter_context(FileLock(self._folder / _LOCK_FILE, timeout=0))
        except Timeout:
            raise WriterRunning(
                f"Another shapecrawl is already writing to {self._folder}. Wait for it to end, stop it, "
                "or set SHAPECRAWL_DATA to another folder."
            ) from None

    def primary(self) -> Self:
        return self

    async def get(self, table: Table[R], ids: Collection[str]) -> dict[str, R]:
        return {row.id: row for row in await self.find(table, {"id": In(ids)}, limit=len(ids))}

    async def find(self, table: Table[R], where: Where, *, order: Sequence[str] = (), limit: int) -> list[R]:
        if limit <= 0:
            return []
        query, values = sql.select(table, where, order)

        def read() -> list[R]:
            return sql.loaded(table, self._connection.execute(query, [*values, limit]))

        return await (self._read(read) if limit <= _QUICK_ROWS else self._call(read))

    async def _read(self, read: Callable[[], list[T]]) -> list[T]:
        rows = self._quickly(read)
        if rows is None:
            return await self._call(read)
        await asyncio.sleep(0)  # Or a loop of reads would keep all other tasks waiting.
        return rows

    def _quickly(self, read: Callable[[], T]) -> T | None:
        """The trip to the thread costs more than most reads. None if this one has to make it after all."""
        # Only the writer never waits for a lock on the file. No read may overtake an earlier call.
        if not self._writer or self._closed or self._pending or not self._turn.acquire(blocking=False):
            return None
        deadline = time.monotonic() + _QUICK_SECONDS
        self._connection.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_A_LOOK)
        try:
            return read()
        except sqlite3.DatabaseError:
            return None
        finally:
            self._connection.set_progress_handler(None, 0)
            self._turn.release()

    async def count(
        self, table: Table[Any], where: Where, by: Sequence[str] = (), *, summing: str | None = None
    ) -> dict[tuple[Any, ...], int]:
        test, values = sql.condition(where)
        columns, grouping = (f", {sql.names(by)}", f"GROUP BY {sql.names(by)}") if by else ("", "")
        figure = f"sum([{summing}])" if summing else "count(*)"
        query = f"SELECT {figure}{columns} FROM {table.name} WHERE {test} {grouping}"
        groups = await self._read(lambda: self._connection.execute(query, values).fetchall())
        return {tuple(group): number for number, *group in groups if number}

    async def insert(self, table: Table[R], rows: Sequence[R]) -> None:
        await self._write_rows("INSERT OR IGNORE", table, rows)

    async def put(self, table: Table[R], rows: Sequence[R]) -> None:
        await self._write_rows("INSERT OR REPLACE", table, rows)

    async def _write_rows(self, verb: str, table: Table[R], rows: Sequence[R]) -> None:
        marks = ", ".join("?" * len(table.types))
        statement = f"{verb} INTO {table.name} ({sql.names(table.types)}) VALUES ({marks})"
        await self._write([(statement, sql.stored_row(table, row)) for row in rows])

    async def update(self, table: Table[Any], changes: Sequence[Change]) -> int:
        statements = []
        for change in changes:
            test, values = sql.condition({"id": change.id, **change.when})
            assignments = ", ".join(f"[{name}] = ?" for name in change.fields) or "id = id"
            statement = f"UPDATE {table.name} SET {assignments} WHERE {test}"
            statements.append((statement, sql.stored(table, change.fields) + values))
        return await self._write(statements)

    async def delete(self, table: Table[Any], where: Where) -> None:
        test, values = sql.condition(where)
        await self._write([(f"DELETE FROM {table.name} WHERE {test}", values)])

    async def ids(self, table: Table[Any], after: str, limit: int) -> list[str]:
        query = f"SELECT id FROM {table.name} WHERE id > ? ORDER BY id LIMIT ?"
        return await self._call(lambda: [row[0] for row in self._connection.execute(query, [after, limit])])

    async def fill_defaults(self, table: Table[Any], ids: Collection[str]) -> None:
        test, values = sql.condition({"id": In(ids)})
        assignments = ", ".join(f"[{name}] = coalesce([{name}], ?)" for name in table.defaults)
        lacking = " OR ".join(f"[{name}] IS NULL" for name in table.defaults)
        statement = f"UPDATE {table.name} SET {assignments} WHERE {test} AND ({lacking})"
        await self._write([(statement, sql.stored(table, table.defaults) + values)])

    async def fill_buckets(self, table: Table[Any], ids: Collection[str]) -> None:
        """A data folder has one writer, whose share is the whole."""

    async def drop_index(self, table: Table[Any], index: Sequence[str]) -> None:
        statement = f"DROP INDEX IF EXISTS {sql.index_name(table, index)}"
        await self._call(lambda: self._connection.execute(statement).close())

    async def _write(self, statements: list[tuple[str, list[Any]]]) -> int:
        def in_one_transaction() -> int:
            with self._connection:
                return sum(
                    self._connection.executemany(statement, (values for _, values in alike)).rowcount
                    for statement, alike in itertools.groupby(statements, key=lambda pair: pair[0])
                )

        return await self._call(in_one_transaction) if statements else 0

    async def settle(self) -> None:
        """Only committed writes can be read."""

    async def size(self) -> Size:
        def measure() -> Size:
            query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            used = self._connection.execute(query).fetchone()[0]
            return Size("sqlite", used, shutil.disk_usage(self._folder).free)

        return await self._call(measure)

    async def close(self) -> None:
        if not self._closed:
            self._closed = True
            await self._call(self._held.close)
            self._thread.shutdown()

    async def _call(self, action: Callable[[], T]) -> T:
        def in_turn() -> T:
            with self._turn:
                return action()

        future = self._thread.submit(in_turn)
        self._pending.add(future)
        future.add_done_callback(self._pending.discard)
        with self._our_errors():
            return await asyncio.wrap_future(future)

    @contextlib.contextmanager
    def _our_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError, sqlite3.DataError):
            raise
        except (sqlite3.DatabaseError, OSError) as error:
            # A fault in the statement itself, which waiting would not mend.
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR:
                raise
            metrics.STORE_ERRORS.labels("unavailable").inc()
            raise Unavailable(
                f"Cannot use the store in {self._folder}: {error}. Check the disk's free space, "
                "the folder's permissions and SHAPECRAWL_DATA."
            ) from error
