"""The service loop's own decisions, on the bus in memory. The bus contract has those that need both."""

import asyncio

import pytest
from prometheus_client import REGISTRY

from shapecrawl_runtime.bus.interface import RecordTooLarge, check_sizes
from shapecrawl_runtime.bus.memory import MemoryBus
from shapecrawl_runtime.errors import Unavailable
from shapecrawl_runtime.service.dead_letters import give_up
from shapecrawl_runtime.service.loop import ServiceLoop
from shapecrawl_runtime.service.stage import LeftToNextOwner
from shapecrawl_runtime.settings import Settings
from shapecrawl_runtime.workers.pool import WorkerLost
from shapecrawl_schemas.errors import ShapecrawlError
from shapecrawl_schemas.records import Record, decode
from shapecrawl_schemas.topics import DEAD_LETTERS, JSON_RECORD_BYTES, PAGES_RAW, URLS_STATUS
from tests.runtime.doubles import Noting, Partitions, committed, running, take, task, until, until_committed


@pytest.fixture
def settings():
    return Settings(queue_size=8)


@pytest.fixture
def bus(settings):
    return MemoryBus(settings)


@pytest.fixture
async def letters(bus):
    return await bus.subscribe("letters", [DEAD_LETTERS.name], Partitions())


def counted(name, **labels):
    return REGISTRY.get_sample_value(f"shapecrawl_{name}_total", {"stage": "noting", **labels}) or 0


async def test_a_full_stage_holds_up_its_sender_and_commits_only_acknowledged_output():
    settings = Settings(queue_size=1)
    bus = MemoryBus(settings)
    output = await bus.subscribe("next", [URLS_STATUS.name], Partitions())
    stage = Noting(lambda number: bus.publish([Record(URLS_STATUS.name, b"k", b"%d" % number)]))
    async with running(stage, bus, settings) as loop:
        sender = asyncio.create_task(bus.publish([task(number) for number in range(6)]))
        await until_committed(bus, 1)
        await until(lambda: len(stage.started) >= 2)
        for _ in range(2):  # Each turn commits what it can.
            await until(lambda before=loop._turned_at: loop._turned_at > before)
        assert (stage.started, await committed(bus), sender.done()) == ([0, 1], 1, False)
        assert [int(record.value) for record in await take(output, 6)] == list(range(6))
        await until_committed(bus, 6)


async def test_a_lingering_stage_never_holds_up_its_senders(bus, settings):
    stage = Noting()
    stage.batch_size, stage.linger = 100, lambda: 3600
    async with running(stage, bus, settings), asyncio.timeout(60):
        await bus.publish([task(number) for number in range(5 * settings.queue_size)])
        await until_committed(bus, 5 * settings.queue_size)


async def test_urgent_records_do_not_wait_for_space(bus):
    subscription = await bus.subscribe("slow", [task(0).topic], Partitions())
    await bus.publish([task(number) for number in range(20)], urgent=True)
    assert len(await subscription.poll(100, 0)) == 20


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (KeyError("x"), "internal_error"),
        (asyncio.CancelledError(), "internal_error"),
        (WorkerLost("hung"), "worker_lost"),
        (RecordTooLarge("large"), "record_too_large"),
    ],
)
async def test_a_poison_record_costs_its_batch_nothing(bus, settings, letters, error, reason):
    async def choke_on_five(number):
        if number == 5:
            raise error

    stage, before = Noting(choke_on_five, batch_size=8), counted("dead_letters", reason=reason)
    async with running(stage, bus, settings):
        await bus.publish([task(number) for number in range(8)])
        await until_committed(bus, 8)
    assert stage.started[:8] == list(range(8))
    assert stage.finished == [0, 1, 2, 3, 4, 6, 7]
    [record] = await letters.poll(8, 0)
    assert (record.value, decode(DEAD_LETTERS, record).reason) == (task(5).value, reason)
    assert counted("dead_letters", reason=reason) == before + 1


async def test_an_outage_is_waited_out_and_makes_no_dead_letter(bus, settings, letters):
    outages = [Unavailable("down"), ExceptionGroup("from a task group", [Unavailable("down")])]

    async def use_the_store(_):
        assert await committed(bus) == 0
        if outages:
            raise outages.pop()

    stage, before = Noting(use_the_store), counted("outages")
    async with running(stage, bus, settings):
        await bus.publish([task(1)])
        await until_committed(bus, 1)
    assert (stage.started, stage.finished, await letters.poll(1, 0)) == ([1, 1, 1], [1], [])
    assert counted("outages") == before + 2


async def test_work_that_outlasts_the_drain_is_left_uncommitted(bus, settings, letters):
    stage = Noting(lambda _: asyncio.Event().wait())
    async with running(stage, bus, settings) as loop:
        loop.drain_seconds = 0.01
        await bus.publish([task(1)])
        await until(lambda: stage.started)
    assert (stage.finished, await committed(bus), await letters.poll(1, 0)) == ([], 0, [])


@pytest.mark.parametrize("turns", range(5))
async def test_a_stop_at_any_moment_finishes_all_that_was_taken(bus, settings, turns):
    stage = Noting(lambda _: asyncio.sleep(0.001), concurrency=4)
    subscribe = bus.subscribe
    queues = []

    async def noted(*arguments):
        queues.append(await subscribe(*arguments))
        return queues[0]

    bus.subscribe = noted
    async with running(stage, bus, settings):
        await bus.publish([task(number) for number in range(4)])
        for _ in range(turns):
            await asyncio.sleep(0)
    assert len(stage.finished) + len(await queues[0].poll(4, 0)) == 4
    assert await committed(bus) == len(stage.finished)


async def test_a_record_that_is_left_to_the_next_owner_is_neither_committed_nor_dead(bus, settings, letters):
    async def leave(_):
        await until(lambda: stage.revocations)
        raise LeftToNextOwner

    stage = Noting(leave)
    async with running(stage, bus, settings):
        await bus.publish([task(1)])
        await until(lambda: stage.started)
    assert (stage.started, await committed(bus), await letters.poll(1, 0)) == ([1], 0, [])


async def test_a_rebalance_during_a_stop_does_not_cut_the_drain_short(bus, settings):
    released = asyncio.Event()
    stage = Noting(lambda _: released.wait())
    async with running(stage, bus, settings) as loop:
        await bus.publish([task(1)])
        await until(lambda: stage.started)
        loop.stop()
        await until(lambda: stage.revocations)
        rebalance = asyncio.create_task(loop.revoked())
        for _ in range(10):  # Turns enough for it to cancel the batch, if it would.
            await asyncio.sleep(0)
        released.set()
        await rebalance
    assert (stage.finished, await committed(bus), stage.revocations) == ([1], 1, 1)


async def test_a_stop_is_heard_while_the_broker_is_away(bus, settings):
    async def refuse(*_):
        raise Unavailable("down")

    bus.subscribe, stage = refuse, Noting()
    loop = ServiceLoop(stage, bus, settings)
    asyncio.get_running_loop().call_later(0.05, loop.stop)
    await asyncio.wait_for(loop.run(), 10)
    assert (stage.closed, stage.revocations, loop.alive, loop.ready) == (True, 0, True, False)


async def test_a_stop_does_not_wait_for_ever_on_a_commit(bus):
    stage = Noting()
    async with running(stage, bus, Settings(session_timeout=1)) as loop:
        loop._subscription.commit = lambda _: asyncio.Event().wait()
        await bus.publish([task(1)])
        await until(lambda: stage.finished)
    assert (stage.closed, await committed(bus)) == (True, 0)


async def test_a_fault_in_the_stages_own_work_ends_the_service_with_it(bus, settings):
    class Failing(Noting):
        async def work(self):
            raise ShapecrawlError("no way on")

    stage = Failing()
    with pytest.raises(ShapecrawlError, match="no way on"):
        await ServiceLoop(stage, bus, settings).run()
    assert stage.closed


async def test_membership_is_confirmed_while_commits_succeed_even_when_idle(bus):
    stage = Noting()
    async with running(stage, bus, Settings(session_timeout=1)) as loop:
        confirmed = stage.assignments[0].confirmed
        commit = loop._subscription.commit

        async def refuse(_):
            return False

        assert confirmed()
        loop._subscription.commit = refuse
        await until(lambda: not confirmed())
        loop._subscription.commit = commit
        await until(confirmed)

        await loop.revoked()
        await loop.assigned(frozenset())
        await until(lambda: loop.ready)
        assert (confirmed(), stage.assignments[1].confirmed()) == (False, True)


def test_the_failure_of_a_failure_makes_no_third():
    _, failure = give_up(task(1), "parser", "internal_error", "", 1000)
    assert [record.topic for record in give_up(failure, "indexer", "internal_error", "", 1000)] == [
        "dead.letters"
    ]


@pytest.mark.parametrize(
    "headers", [{"big": b"\x01" * 500_000}, {f"\x01{number}": b"\x02\xff" for number in range(20_000)}]
)
def test_the_dead_letter_of_any_record_fits_its_topic(headers):
    settings = Settings(max_record_bytes=JSON_RECORD_BYTES)
    record = Record(PAGES_RAW.name, b"k" * 100_000, bytes(2 * JSON_RECORD_BYTES), headers)
    records = give_up(record, "parser", "bad_record", "\x01\ud800" * 5000, settings.max_body_bytes)
    check_sizes(records, settings.max_record_bytes)
    assert "too large to copy whole" in decode(DEAD_LETTERS, records[0]).detail
