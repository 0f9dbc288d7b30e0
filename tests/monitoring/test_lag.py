"""Lag as Kafka has it, read by a process that is none of the stage's own."""

import asyncio

from prometheus_client import REGISTRY

from shapecrawl.actions.status import _from_kafka
from shapecrawl_runtime.bus.kafka.bus import KafkaBus
from shapecrawl_runtime.service import lag
from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_schemas.records import Record
from shapecrawl_schemas.topics import IMAGES_FOUND, URLS_TODO
from tests.runtime.doubles import Noting, running, settings_from, task, until, until_committed


async def test_lag_counts_before_a_stage_first_runs_and_after_its_last_process_ends(cluster_env):
    settings, key = settings_from(cluster_env), (Noting.name, URLS_TODO.name)
    inputs = {Noting.name: [URLS_TODO.name]}
    bus = await KafkaBus.connect(settings)
    try:
        await bus.publish([task(number, f"{number}.test") for number in range(5)])
        # A new broker has no coordinator until it is first asked for one.
        assert await retry_while_unavailable("test", lambda: bus.lags(inputs)) == {key: 5}
        assert await bus.lags(inputs, optional={Noting.name}) == {}
        async with running(Noting(), bus, settings):
            await until_committed(bus, 5)
            assert await bus.lags(inputs) == {key: 0}
        await bus.publish([task(number, f"{number}.test") for number in range(3)])
        assert await bus.lags(inputs) == await bus.lags(inputs, optional={Noting.name}) == {key: 3}
    finally:
        await bus.close()


async def test_status_shows_the_backlog_of_each_group_but_an_optional_one_that_never_ran(cluster_env):
    settings = settings_from(cluster_env)
    bus = await KafkaBus.connect(settings)
    try:
        await bus.publish([Record(IMAGES_FOUND.name, b"key", b"file")])
    finally:
        await bus.close()
    status = await retry_while_unavailable("test", lambda: _from_kafka(settings))
    assert status["backlogs"] == {"fetcher": 0, "parser": 0, "shaper": 1, "indexer": 0, "originals": 1}


async def test_lag_that_cannot_be_read_is_withdrawn_until_it_can(monkeypatch):
    answers = asyncio.Queue()

    class Fickle:
        async def lags(self, *_):
            if isinstance(answer := await answers.get(), Exception):
                raise answer
            return {("parser", "pages.raw"): answer}

    def shown():
        return REGISTRY.get_sample_value("shapecrawl_lag_records", {"stage": "parser", "topic": "pages.raw"})

    monkeypatch.setattr(lag, "_EVERY_SECONDS", 0)
    async with lag.reporting_lag(Fickle()):
        for answer, expected in ((7, 7), (TimeoutError(), None), (9, 9)):
            answers.put_nowait(answer)
            await until(lambda expected=expected: shown() == expected)
