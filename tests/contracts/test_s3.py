"""Originals in S3: the record of their place, moving them, and the errors."""

import asyncio
import contextlib
import hashlib
import random

import pytest

from scripts.s3_server import BUCKET, READER
from shapecrawl.actions.s3.doctor import check_originals
from shapecrawl_indexer.content.files import release_files, settle_arrivals
from shapecrawl_runtime.bus.partitioning import Shard
from shapecrawl_runtime.errors import PassingOutage, Unavailable
from shapecrawl_runtime.object_storage import Bucket
from shapecrawl_runtime.s3_address import S3Address
from shapecrawl_runtime.settings import Settings, load_settings
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_store import moving
from shapecrawl_store.blobs.s3 import MARK
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import StoreRefused
from shapecrawl_store.originals import record_place
from shapecrawl_store.tables import ARRIVALS, IMAGES, ImageRow
from tests.support.s3 import Relay, objects
from tests.support.web import Reply, Web

FILES = {hashlib.sha256(data).hexdigest(): data for data in (b"file %d" % n for n in range(20))}
FIRST, SECOND = sorted(FILES)[:2]


@pytest.fixture
async def opened():
    async with contextlib.AsyncExitStack() as held:

        async def opened(settings, write=False, **changes):
            store = await open_store(settings.model_copy(update=changes), write=write)
            held.push_async_callback(store.close)
            return store

        yield opened


async def filled(store):
    rows = [
        ImageRow(id=one, format="png", width=1, height=1, size=1, shapes=[], thumbnail=b"") for one in FILES
    ]
    await store.put(IMAGES, rows)
    await store.blobs.put(FILES)
    return store


async def move(store):
    return [moved async for moved in moving.move_files(store, store.blobs)]


async def held(blobs):
    return [sha256 async for batch in blobs.scan() for sha256 in batch]


def in_s3(s3, address):
    found = objects(s3.client(S3Address.parse(address).key))
    return {name[3:]: data for name, data in found.items() if name != MARK}


async def test_a_move_is_broken_off_and_goes_on_while_processes_without_the_setting_work(
    settings, opened, s3, s3_place
):
    writer, reader, mover = (
        await filled(await opened(settings, True)),
        await opened(settings),
        await opened(settings),
    )
    await record_place(mover, s3_place)
    async with contextlib.aclosing(moving.move_files(mover, mover.blobs)) as moves:
        await anext(moves)
    assert 0 < len(in_s3(s3, s3_place)) < len(FILES)
    assert await held(reader.blobs) == sorted(FILES)
    assert await reader.blobs.exists([*FILES, "0" * 64]) == set(FILES)

    rest = asyncio.create_task(move(mover))
    while not rest.done():
        assert {sha256: await reader.blobs.get(sha256) for sha256 in FILES} == FILES
    assert await rest and not await move(mover)
    assert in_s3(s3, s3_place) == FILES
    assert not await writer.count(ARRIVALS, {})

    await writer.blobs.put({"0" * 64: b"new"})
    await writer.blobs.delete(FIRST)
    assert in_s3(s3, s3_place).keys() == {*FILES, "0" * 64} - {FIRST}
    assert await held(writer.blobs.local) == []
    for write in (False, True)[: 2 if settings.mongo else 1]:
        with pytest.raises(StoreRefused, match=f"keeps its originals in {s3_place},"):
            await opened(settings, write, originals=f"{s3_place}-other")


async def test_a_move_keeps_no_removed_file_and_deletes_no_unverified_one(
    tmp_path, opened, s3, s3_place, monkeypatch
):
    store = await filled(await opened(Settings(data=tmp_path), True))
    await record_place(store, s3_place)
    remote, everything = await store.blobs.remote(), Shard(1, frozenset({0}))
    put = remote.put

    async def garbling(files):
        await put(dict.fromkeys(files, b"garbled"))

    async def overtaken_by_a_removal(files):
        if FIRST in files:
            await store.delete(IMAGES, {"id": FIRST})
            await release_files(store, [FIRST])
            await settle_arrivals(store, everything, 0)
        await put(files)

    monkeypatch.setattr(remote, "put", garbling)
    with pytest.raises(ShapecrawlError, match="did not come back"):
        await move(store)
    assert await held(store.blobs.local) == sorted(FILES)

    monkeypatch.setattr(remote, "put", overtaken_by_a_removal)
    (tmp_path / "images" / SECOND[:2] / SECOND).write_bytes(b"cut sh")
    assert [one.sha256 for one in await move(store) if one.damaged] == [SECOND]
    await settle_arrivals(store, everything, 0)
    assert await held(store.blobs) == sorted(FILES)[1:]
    assert await held(store.blobs.local) == [SECOND]


async def test_no_fault_looks_like_a_missing_file(tmp_path, opened, s3, s3_place, monkeypatch):
    async def every_call_raises(kind, words):
        for call in (blobs.get(FIRST), blobs.exists([FIRST]), blobs.delete(FIRST), held(blobs)):
            with pytest.raises(kind, match=words):
                await call

    with Relay(s3.port) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", relay.address)
        store = await opened(Settings(data=tmp_path), True, originals=s3_place)
        blobs, relay.cut = store.blobs, True
        await every_call_raises(PassingOutage, "does not answer")

        await blobs.local.put({SECOND: FILES[SECOND]})
        before, moves = relay.refused, asyncio.create_task(move(store))
        # More than the client's own attempts.
        while relay.refused < before + 4 and not moves.done():
            await asyncio.sleep(0.05)
        relay.cut = False
        assert [one.sha256 for one in await moves] == [SECOND]

        s3.client(S3Address.parse(s3_place).key).delete(MARK)
        await every_call_raises(Unavailable, "not where this store put")


async def test_a_place_that_will_not_do_is_explained_and_not_remembered(
    tmp_path, opened, s3, s3_place, monkeypatch
):
    async def refused(words, address=s3_place, **variables):
        settings = Settings(data=tmp_path / "second", originals=address)
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            with pytest.raises(Unavailable, match=words) as caught:
                await opened(settings, True)
            [finding] = await check_originals(settings, ["indexer"])
        assert not isinstance(caught.value, PassingOutage) and "secret-of" not in str(caught.value)
        assert (finding.ok, finding.message) == (False, str(caught.value))

    await refused("has no bucket absent", "s3://absent/x")
    await refused("denied.*s3:PutObject", **s3.environment(READER))
    await refused("does not accept the credentials", AWS_SECRET_ACCESS_KEY="secret-of-nobody")
    await refused("AWS_ENDPOINT_URL is not a URL", AWS_ENDPOINT_URL=f"127.0.0.1:{s3.port}")
    await refused("Set both", AWS_SECRET_ACCESS_KEY="")
    with Web() as web:
        # SeaweedFS takes any region. These are AWS's two answers to a wrong one.
        wrong = "<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-west-1</Region></Error>"
        moved = "<Error><Code>PermanentRedirect</Code></Error>"
        site = web.site({f"/one/{MARK}": Reply(wrong, status=400), f"/two/{MARK}": Reply(moved, status=301)})
        await refused("Set AWS_REGION to eu-west-1", "s3://one", AWS_ENDPOINT_URL=site.url(""))
        await refused("another region", "s3://two", AWS_ENDPOINT_URL=site.url(""))
        no_keys = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}
        await refused("no credentials", AWS_EC2_METADATA_SERVICE_ENDPOINT=site.url(""), **no_keys)

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3.environment()["AWS_SECRET_ACCESS_KEY"] + "\n")
    await opened(Settings(data=tmp_path / "first"), True, originals=s3_place)
    await refused("another store")
    settings = Settings(data=tmp_path / "second", originals=f"{s3_place}-2/été 1/")
    await (await opened(settings, True)).blobs.put(FILES)
    assert await held((await opened(settings)).blobs) == sorted(FILES)
    assert [finding.ok for finding in await check_originals(settings, ["indexer"])] == [True]


async def test_a_stream_in_parts_appears_only_when_it_is_whole(s3, s3_place, monkeypatch):
    async def chunks(fail):
        yield data
        if fail:
            raise OSError("the source broke")
        yield b"end"

    monkeypatch.setattr("shapecrawl_runtime.object_storage._PART_BYTES", 5 * 2**20)
    bucket, data = Bucket(S3Address.parse(s3_place)), random.Random(1).randbytes(11 * 2**20)
    with pytest.raises(OSError, match="the source broke"):
        await bucket.stream("big", chunks(fail=True))
    assert await bucket.first_name() is None
    await bucket.stream("big", chunks(fail=False))
    assert await bucket.read("big") == data + b"end"
    await bucket.check_writing(and_deleting=True)
    assert [name async for names in bucket.names() for name in names] == ["big"]

    for name, value in s3.environment(READER).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(Unavailable, match="denied"):
        await Bucket(S3Address(BUCKET, "")).stream("big", chunks(fail=False))


@pytest.mark.parametrize(
    "text", ["bucket/a", "s3://", "s3://key:hunter2@bucket/a", "s3://bucket/a/../b", "gs://bucket"]
)
def test_a_bad_address_is_refused_without_being_quoted(text):
    with pytest.raises(ShapecrawlError, match="SHAPECRAWL_ORIGINALS") as caught:
        load_settings(originals=text)
    assert "hunter2" not in str(caught.value)
    with pytest.raises(ShapecrawlError, match="SHAPECRAWL_WARC_UPLOAD"):
        load_settings(warc_folder="s3://bucket/a")
