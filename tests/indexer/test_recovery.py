"""What an indexer keeps in memory and in the store, through faults, crashes and changes of owner."""

import asyncio
import contextlib
import random
import time
from collections import Counter, defaultdict
from dataclasses import replace

import pytest

from shapecrawl_indexer import dispatch, service
from shapecrawl_indexer.frontier import crawl_db, heads, scheduler
from shapecrawl_indexer.frontier.counters import counts_of
from shapecrawl_indexer.jobs import repair
from shapecrawl_indexer.partition_state import PartitionState
from shapecrawl_indexer.recrawl import scheduler as revisits
from shapecrawl_indexer.urls.candidates import Candidate
from shapecrawl_runtime.bus.memory import MemoryBus
from shapecrawl_runtime.bus.partitioning import Shard, slot_of
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.service.crawl_configs import CrawlConfigs
from shapecrawl_runtime.service.stage import Assignment, Delivery
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.crawls import CrawlConfig, CrawlSettings
from shapecrawl_schemas.records import decode, encode
from shapecrawl_schemas.topics import CRAWLS_CONFIG, URLS_STATUS, URLS_TODO
from shapecrawl_store.factory import open_store
from shapecrawl_store.interface import Change, scan
from shapecrawl_store.tables import TALLIES, URLS, UrlRow, url_id
from shapecrawl_store.tables.frontier import HEADS, HOST_TALLIES, RECOUNTS
from tests.indexer.workbench import Quiet, page
from tests.support.examined import database_of, examining, fill

CRAWLS = ("a", "b")
WHOLE = Shard(4, frozenset(range(4)))


class Faulty:
    """A store whose writes go through `around`, which may fail before or after them."""

    def __init__(self, store):
        self._store, self.around = store, None

    def __getattr__(self, name):
        call = getattr(self._store, name)
        if name not in ("insert", "put", "update", "delete") or not self.around:
            return call
        return lambda table, rows: self.around(call, table, rows) if rows else call(table, rows)


@contextlib.asynccontextmanager
async def configured(settings, names):
    bus = MemoryBus(settings)
    wide = CrawlSettings(scope="web", delay=0, sitemaps=False)
    configs = [CrawlConfig(name=name, revision=1, settings=wide) for name in names]
    await bus.publish([encode(CRAWLS_CONFIG, config.name, config) for config in configs])
    crawls = CrawlConfigs(bus)
    following = asyncio.create_task(crawls.run())
    await crawls.loaded.wait()
    yield bus, crawls
    following.cancel()


class Owner:
    """An indexer's state, driven by hand."""

    def __init__(self, bench, shard=WHOLE, window=6):
        store, bus, self.crawls, settings = bench
        self.store = Faulty(store)
        # As in a cluster, where the tasks that are out outlive an indexer.
        settings = settings.model_copy(update={"window": window, "kafka": "unused", "mongo": "unused"})
        self.state = PartitionState(shard, bus, self.store, self.crawls, settings)
        self.repairer = repair.Repairer(self.state, self.store, self.crawls)

    async def add(self, rows):
        async with self.state.locked() as parts:
            stored = await self.store.get(URLS, [row.id for row in rows])
            await parts.crawl_db.add([row for row in rows if row.id not in stored])

    async def choose(self):
        async with self.state.locked() as parts:
            await parts.dispatcher.requeue_due(CRAWLS, time.time())
            return await parts.dispatcher.choose(CRAWLS, time.time())

    async def mark(self, rows):
        async with self.state.locked() as parts:
            await parts.dispatcher.mark_leased(rows, time.time())

    async def finish(self, rows):
        done = {"state": "fetched", "queue": "none", "fetched": True, "visit": 1, "size": 7}
        async with self.state.locked() as parts:
            stored = (await self.store.get(URLS, [row.id for row in rows])).values()
            await parts.crawl_db.change([(row, replace(row, **done)) for row in stored if not row.visit])

    async def drain(self):
        issued = []
        while rows := await self.choose():
            await self.finish(rows)
            issued += rows
        return issued


@pytest.fixture
async def bench(tmp_path, monkeypatch):
    for module, name, value in (
        (heads, "IDLE_HOSTS", 8),
        (heads, "_FEWEST_AT_ONCE", 2),
        (heads, "_URLS_IN_A_HEAD", 2),
        (crawl_db, "_URLS_AT_ONCE", 5),
        (repair, "BATCH", 3),
        (dispatch, "_LOADS_PER_ROUND", 20),
    ):
        monkeypatch.setattr(module, name, value)
    settings = Settings(data=tmp_path)
    store = await open_store(settings, write=True)
    async with configured(settings, CRAWLS) as (bus, crawls):
        yield store, bus, crawls, settings
    await store.close()


def url(host, number, crawl="a", **fields):
    address = f"http://{host}/{number}"
    return UrlRow(url_id(crawl, address), crawl, address, host, slot_of(host), **{"queue": "pages", **fields})


async def every(store, table):
    return [row async for rows in scan(store, table) for row in rows]


async def miscounts(store, partitions=4):
    true = defaultdict(Counter)
    for row in await every(store, URLS):
        true[row.crawl, row.host].update(counts_of(row))
        true[f"{row.crawl}/{row.slot % partitions}"].update(counts_of(row))
    stored = {(row.crawl, row.host): row.counts for row in await every(store, HOST_TALLIES)}
    stored |= {row.id: row.counts for row in await every(store, TALLIES)}
    return [key for key in {*true, *stored} if true[key] != Counter(stored.get(key, {}))]


async def test_a_link_that_was_passed_on_is_stored_when_its_partition_comes_to_us(bench):
    others = WHOLE.partitions - {slot_of("far.example") % WHOLE.count}
    owner, link = Owner(bench, Shard(WHOLE.count, others)), Candidate("http://far.example/")

    async def admit():
        async with owner.state.locked() as parts:
            await parts.admission.admit(owner.crawls.current("a"), [link])
        return [row.url for row in await every(owner.store, URLS)]

    assert await admit() == []
    owner.state.assign(WHOLE, lambda: True)
    assert await admit() == [link.url]


@pytest.mark.parametrize("seed", range(4))
async def test_counts_are_exact_and_no_url_is_lost_whatever_fails(bench, seed):
    store, chance, out, shards = bench[0], random.Random(seed), {}, [WHOLE, Shard(4, frozenset())]
    owners, faults = [Owner(bench, shard) for shard in shards], Counter()

    async def sometimes_fail(call, table, rows):
        if chance.random() > 0.07:
            return await call(table, rows)
        faults[table.name] += 1
        if chance.random() < 0.7:  # It arrived, whole or in part.
            await call(table, rows[: chance.randint(1, len(rows))] if isinstance(rows, list) else rows)
        raise Unavailable("no answer")

    written = {"urls", "ledgers", "heads", "tallies", "host_tallies"}
    for step in range(2000):
        if step >= 200 and faults.keys() >= written:
            break
        at = chance.randrange(2)
        owner, roll = owners[at], chance.random()
        owner.store.around = sometimes_fail
        try:
            if roll < 0.3:
                rows = [
                    url(f"h{chance.randrange(30)}", number, chance.choice(CRAWLS), priority=chance.random())
                    for number in chance.sample(range(999), 8)
                ]
                await owner.add([row for row in rows if shards[at].owns(row.host)])
                continue
            if roll < 0.6:
                rows = await owner.choose()
                if chance.random() < 0.9:  # Else the partitions go before the tasks are sent.
                    out |= {row.id: row for row in rows}
                    owner.store.around = None
                    await owner.mark(rows)
                    continue
            elif roll < 0.95:
                await owner.finish(rows := [row for row in out.values() if shards[at].owns(row.host)])
                out = {key: row for key, row in out.items() if row not in rows}
                continue
        except Unavailable:
            if chance.random() < 0.6:
                continue
            if chance.random() < 0.6:
                owners[at] = Owner(bench)
        first = frozenset(chance.sample(range(4), chance.randint(0, 4)))
        shards = [Shard(4, first), Shard(4, WHOLE.partitions - first)]
        for one, shard in zip(owners, shards, strict=True):
            one.store.around = None
            one.state.assign(shard, lambda: True)
            async with one.state.locked():
                pass
        assert not await miscounts(store)

    assert faults.keys() >= written
    for owner, shard in zip(owners, shards, strict=True):
        owner.store.around = None
        await owner.finish([row for row in out.values() if shard.owns(row.host)])
        await owner.drain()
    assert {row.state for row in await every(store, URLS)} == {"fetched"}
    assert not await miscounts(store)
    assert not await every(store, HEADS)


async def test_the_order_holds_over_more_hosts_than_memory_has_and_over_a_restart(bench):
    chance, owner, issued = random.Random(0), Owner(bench, window=1), []
    rows = [url(f"h{n % 40}", n, priority=chance.uniform(-9, 9), due=n) for n in range(100)]
    for start in range(0, len(rows), 10):
        await owner.add(rows[start : start + 10])
    for _ in range(50):
        issued += await owner.choose()
        await owner.finish(issued[-1:])
        async with owner.state.locked() as parts:
            assert len(parts.crawl_db.heads.hosts) <= heads.IDLE_HOSTS
    issued += await Owner(bench, window=1).drain()
    assert [row.id for row in issued] == [row.id for row in sorted(rows, key=lambda row: -row.priority)]


async def test_among_equal_priorities_the_hosts_in_memory_have_a_stint_and_then_make_way(bench, monkeypatch):
    monkeypatch.setattr(scheduler, "STINT", 4)
    rows = [url(f"h{n % 40}", n, due=n) for n in range(400)]
    await Owner(bench).add([*rows, url("urgent", 0, priority=1, due=999)])
    issued = [row.host for row in await Owner(bench, window=1).drain()]
    assert (issued[0], len(issued)) == ("urgent", 401)
    first = Counter(issued[1:41])
    assert len(first) <= 20
    assert max(first.values()) < 10


async def test_a_sample_of_any_partitions_finds_their_lowest_ids_among_the_few_surveyed(bench, monkeypatch):
    monkeypatch.setattr(revisits, "SAMPLE_SIZE", 20)
    store, owner = bench[0], Owner(bench)
    rows = [url(f"h{n % 40}", n, state="fetched", queue="none", visits=1) for n in range(4000)]
    for start in range(0, len(rows), 200):
        async with owner.state.locked() as parts:
            parts.revisits.survey(rows[start : start + 200])
        await owner.add(rows[start : start + 200])
    assert sum(row.surveyed for row in rows) < len(rows) / 4
    for shard in (WHOLE, Shard(4, frozenset([2]))):
        found = await store.find(URLS, {"surveyed": True, "slot": shard}, order=["id"], limit=20)
        assert [row.id for row in found] == sorted(row.id for row in rows if shard.owns(row.host))[:20]


async def test_crawls_that_share_more_hosts_than_memory_has_take_turns(bench):
    owner = Owner(bench, window=2)
    for crawl, sign in zip(CRAWLS, (1, -1), strict=True):
        await owner.add([url(f"h{n % 40}", n, crawl, priority=sign * n) for n in range(80)])
    first = Counter(row.crawl for row in (await owner.drain())[:60])
    assert min(first[crawl] for crawl in CRAWLS) >= 25


async def test_held_hosts_leave_memory_stand_in_nobodys_way_and_come_back(bench, monkeypatch):
    owner, until = Owner(bench), time.time() + 1000

    async def change_hosts(names, **fields):
        async with owner.state.locked() as parts:
            await parts.crawl_db.hosts.load(names)
            for name in names:
                parts.crawl_db.hosts.set(replace(parts.crawl_db.hosts[name], **fields))

    held = [f"h{n}" for n in range(30)]
    await change_hosts(held, held_until=until)
    await change_hosts(["blocked"], blocked=True)
    for host in ("free", "blocked", *held):
        await owner.add([url(host, 0, priority=-(host == "free"))])
    assert [row.host for row in await owner.drain()] == ["free"]
    owner = Owner(bench)
    assert not await owner.drain()
    await change_hosts(["blocked"], blocked=False)
    assert [row.host for row in await owner.drain()] == ["blocked"]
    monkeypatch.setattr(time, "time", lambda: until + 1)
    assert sorted(row.host for row in await owner.drain()) == sorted(held)


@pytest.mark.parametrize("stalled_at", ["urls", "heads", "host_tallies", "tallies"])
async def test_a_former_owners_late_write_is_refused_or_mended(bench, stalled_at):
    store, former, heir = bench[0], Owner(bench), Owner(bench)
    await former.add([url("h", 0)])

    async def stall(call, table, rows):
        if table.name == stalled_at:
            former.store.around = None
            await heir.add([url("h", 2)])
            await heir.drain()
        return await call(table, rows)

    former.state.assign(WHOLE, lambda: False)
    former.store.around = stall
    for rows in ([url("h", 1, priority=1)], [url("h", 3)]):
        with pytest.raises(Unavailable):
            await former.add(rows)
    assert bool(await miscounts(store)) == (stalled_at == "urls")
    assert [row.id for row in await every(store, RECOUNTS)] == ["h"]
    answering = asyncio.create_task(heir.repairer.answer_requests())
    async with asyncio.timeout(20):
        while await every(store, RECOUNTS):
            await asyncio.sleep(0.01)
    answering.cancel()
    await heir.drain()
    assert [row.state for row in await every(store, URLS)] == ["fetched"] * 3
    assert not await miscounts(store)


async def test_an_edited_store_is_repaired_while_its_urls_change(bench):
    store, owner = bench[0], Owner(bench)
    await owner.add([url(f"h{n % 12}" if n % 2 else "h0", n) for n in range(80)])
    await store.insert(URLS, [url("h0", 99, "b")])
    await store.update(TALLIES, [Change("a/1", {"counts": {"page:queued": 500}})])
    owner = Owner(bench, window=1)
    await asyncio.gather(owner.repairer.sum_up(1e9), owner.repairer.recount("h0", 1e9), owner.drain())
    await owner.drain()
    assert {row.state for row in await every(store, URLS)} == {"fetched"}
    assert not await miscounts(store)


async def test_the_number_of_partitions_may_change_and_an_earlier_release_may_have_had_a_turn(bench):
    store, owner = bench[0], Owner(bench)
    for step, count in enumerate((4, 7, 2, 7, 7)):
        if step == 4:
            await store.insert(URLS, [url("h0", "old")])
            await store.put(TALLIES, [replace(row, epoch=0) for row in await every(store, TALLIES)])
        owner.state.assign(Shard(count, frozenset(range(count))), lambda: True)
        await owner.add([url(f"h{n}", step) for n in range(12)])
        await owner.finish(await owner.choose())
        assert not await miscounts(store, count)
    assert len(await owner.drain()) == 5 * 12 + 1 - 5 * 6


async def costs_of_recovering(store, database, bus, crawls, settings):
    costs, reader, faulty = {}, await bus.subscribe("fetcher", [URLS_TODO.name], Quiet()), Faulty(store)

    async def working(stage, partitions):
        """Until the window is full, and every loop has had a turn. Returns the tasks."""
        await stage.assigned(Assignment(frozenset((URLS_STATUS.name, n) for n in partitions), lambda: True))
        work, records = asyncio.create_task(stage.work()), []
        async with asyncio.timeout(60):
            own = {"queue": "leased", "slot": stage._state.shard}
            while len(await store.find(URLS, own, limit=settings.window)) < settings.window:
                assert not work.done(), work.exception()
                await asyncio.sleep(0.2)
        await asyncio.sleep(2 * service.TIMER_SECONDS)
        work.cancel()
        await asyncio.wait([work])
        records += await reader.poll(1000, 0)
        return [decode(URLS_TODO, record) for record in records]

    async def answer(tasks):
        await stage.handle([Delivery(page(task, [task.url + "/new"]), None) for task in tasks])

    async def lose_the_answer(call, table, rows):
        done = await call(table, rows)
        if table is URLS:
            faulty.around = None
            raise Unavailable("no answer")
        return done

    stage = service.IndexerStage(bus, faulty, crawls, settings, enriching=False)
    await answer(await working(stage, range(12)))  # The first start holds the URLs against the settings.
    with examining(database) as costs["a restart"]:
        stage = service.IndexerStage(bus, faulty, crawls, settings, enriching=False)
        tasks = await working(stage, range(6))
    await answer(tasks)
    with examining(database) as costs["a rebalance"]:
        tasks = await working(stage, range(3, 9))
    with examining(database) as costs["a rebalance that moves nothing"]:
        assert not await working(stage, range(3, 9))
    with examining(database) as costs["a failed write"]:
        faulty.around = lose_the_answer
        with pytest.raises(Unavailable):
            await answer(tasks[:1])
        await answer(tasks[:1])
    await answer(tasks[1:])
    await reader.close()
    return costs


async def test_recovering_examines_no_more_at_100_000_urls_than_at_10_000(cluster_env, tmp_path, monkeypatch):
    async def twelve(topic):
        return 12

    monkeypatch.setattr("shapecrawl_indexer.recrawl.scheduler.SAMPLE_SIZE", 100)  # So that a scan stands out.
    url, name = cluster_env["SHAPECRAWL_MONGO"], cluster_env["SHAPECRAWL_DATABASE"]
    settings, costs = Settings(data=tmp_path, kafka="unused", mongo=url, database=name, window=16), []
    store = await open_store(settings, write=True)
    with database_of(settings) as database:
        async with configured(settings, ["default"]) as (bus, crawls):
            monkeypatch.setattr(bus, "partitions", twelve)
            # Both the hosts and the URLs of the largest grow.
            for hosts, pages in ((range(100), 50), (range(100, 1000), 50)):
                sizes = {f"h{n}.test": pages for n in hosts} | {f"big{hosts.stop}.test": pages * len(hosts)}
                fill(database, sizes, partitions=12, lean=True)
                costs.append(await costs_of_recovering(store, database, bus, crawls, settings))
    assert not await every(store, RECOUNTS)
    await store.close()
    for name, small in costs[0].items():
        # The slack is for idle rounds, whose number goes by the clock, and for a refill more or less.
        assert costs[1][name].total <= 1.2 * small.total + 300 < 10_000, f"{name}: {costs[1][name]}"
