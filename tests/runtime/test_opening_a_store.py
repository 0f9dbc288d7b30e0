"""Stores that cannot be opened, and what the user is told."""

import contextlib
import shutil
import sqlite3
import traceback

import pytest

from scripts.servers import free_ports
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store.backends.mongo import MongoStore
from shapecrawl_store.backends.sqlite import DATABASE_FILE, SqliteStore, WriterRunning
from shapecrawl_store.interface import StoreRefused

PASSWORD = "hunter2"


async def test_a_second_writer_is_refused_until_the_first_closes(tmp_path):
    first = await SqliteStore.open(tmp_path, write=True)
    for _ in range(2):
        with pytest.raises(WriterRunning, match=r"already writing.*SHAPECRAWL_DATA"):
            await SqliteStore.open(tmp_path, write=True)
    await first.close()
    await (await SqliteStore.open(tmp_path, write=True)).close()


async def test_reading_creates_no_store(tmp_path):
    with pytest.raises(StoreRefused, match="There is no store"):
        await SqliteStore.open(tmp_path / "absent", write=False)
    assert list(tmp_path.iterdir()) == []


async def test_a_file_that_is_no_store_is_left_alone(tmp_path):
    path = tmp_path / DATABASE_FILE
    path.write_text("notes\n" * 100)
    for folder in (tmp_path, path):
        with pytest.raises(StoreRefused, match="SHAPECRAWL_DATA"):
            await SqliteStore.open(folder, write=True)
    assert path.read_text() == "notes\n" * 100


async def test_a_newer_store_that_crashed_keeps_its_log(tmp_path):
    live, crashed = tmp_path / "live", tmp_path / "crashed"
    live.mkdir()
    with contextlib.closing(sqlite3.connect(live / DATABASE_FILE)) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA user_version = 99")
        shutil.copytree(live, crashed)
    files = [crashed / DATABASE_FILE, crashed / f"{DATABASE_FILE}-wal"]
    before = [path.read_bytes() for path in files]
    with pytest.raises(StoreRefused, match="format 99"):
        await SqliteStore.open(crashed, write=True)
    assert [path.read_bytes() for path in files] == before


async def refusal(url):
    with pytest.raises(ShapecrawlError, match="SHAPECRAWL_MONGO") as caught:
        await MongoStore.open(url, "unused", write=True)
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))
    assert len(str(caught.value)) < 250
    return caught.value


async def test_an_unreachable_mongodb_is_named_without_its_password():
    address = f"127.0.0.1:{free_ports(1)[0]}"
    error = await refusal(f"mongodb://crawler:{PASSWORD}@{address}/?serverSelectionTimeoutMS=300")
    assert isinstance(error, Unavailable)
    assert address in str(error)


async def test_a_wrong_password_is_named_as_such(mongo):
    assert "user and password" in str(await refusal(mongo.replace("//", f"//crawler:{PASSWORD}@")))


@pytest.mark.parametrize(
    "form", ["mongodb://u:{}/x@127.0.0.1:1", "mongodb://u:x@{}@127.0.0.1:1", "http://u:{}@127.0.0.1:1"]
)
async def test_a_malformed_connection_string_is_not_quoted(form):
    assert isinstance(await refusal(form.format(PASSWORD)), StoreRefused)
