"""A writer on a replica set whose only secondary has stopped following."""

import contextlib
import time

import pymongo
import pytest

from scripts.servers import START_SECONDS, Mongo
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_store.backends import mongo
from shapecrawl_store.backends.mongo import MongoStore
from shapecrawl_store.interface import Change
from shapecrawl_store.tables import RECEIPTS, ReceiptRow
from tests.support.servers import needing


class Member(Mongo):
    def _prepare(self):
        return [*super()._prepare(), "--replSet", "pair", "--oplogSize", "10"]


@pytest.fixture
def pair(tmp_path):
    """The set's connection string, and a client of its secondary."""
    with contextlib.ExitStack() as held, needing():
        servers = [Member(tmp_path / name) for name in ("primary", "secondary")]
        for server in servers:
            held.callback(server.kill)
            server.launch()
        for server in servers:
            server.wait_until_ready()
        primary, secondary = (
            held.enter_context(pymongo.MongoClient(server.address, directConnection=True))
            for server in servers
        )
        hosts = [server.address.removeprefix("mongodb://") for server in servers]
        members = [{"_id": n, "host": host, "priority": 1 - n} for n, host in enumerate(hosts)]
        primary.admin.command("replSetInitiate", {"_id": "pair", "members": members})
        deadline = time.monotonic() + START_SECONDS
        while not primary.admin.command("hello")["isWritablePrimary"]:
            assert time.monotonic() < deadline
            if secondary.admin.command("hello")["secondary"]:
                # Sooner than the election's own timer.
                with contextlib.suppress(pymongo.errors.OperationFailure):
                    primary.admin.command("replSetStepUp")
            time.sleep(0.1)
        yield f"mongodb://{','.join(hosts)}/?replicaSet=pair", secondary


async def test_a_writer_reads_the_primary_and_times_out_without_a_majority(pair, monkeypatch):
    url, secondary = pair
    url += "&readPreference=secondary&maxStalenessSeconds=120&journal=true"
    await (await MongoStore.open(url, "db", write=True)).close()
    monkeypatch.setattr(mongo, "_MAJORITY_TIMEOUT_MS", 100)
    writer, reader = (MongoStore(url, "db", write=write) for write in (True, False))
    secondary.admin.command("fsync", lock=True)

    row = ReceiptRow("a", 1)
    for write in (
        lambda: writer.insert(RECEIPTS, [row]),
        lambda: writer.insert(RECEIPTS, [row]),  # A retry finds the row, which is still unconfirmed.
        lambda: writer.update(RECEIPTS, [Change("a", {"revision": 2})]),
        lambda: writer.delete(RECEIPTS, {"id": "b"}),
        lambda: writer.blobs.put({"0" * 64: b"x"}),
    ):
        with pytest.raises(Unavailable, match="majority"):
            await write()
    # The primary has the row, but a failover would take it away.
    successor = MongoStore(url, "db", write=True)
    for read in (
        lambda: writer.get(RECEIPTS, ["a"]),
        lambda: writer.count(RECEIPTS, {}),
        lambda: writer.blobs.exists(["0" * 64]),
        successor.settle,
    ):
        with pytest.raises(Unavailable, match="majority"):
            await read()
    assert await successor.get(RECEIPTS, ["a"]) == {"a": ReceiptRow("a", 2)}
    assert await reader.get(RECEIPTS, ["a"]) == {}

    secondary.admin.command("fsyncUnlock")
    assert await retry_while_unavailable("test", lambda: writer.count(RECEIPTS, {})) == {(): 1}
    await successor.close()
    await writer.close()
    await reader.close()
