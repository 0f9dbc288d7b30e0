import asyncio

import pytest

from shapecrawl_fetcher.base import gathering
from shapecrawl_fetcher.base.gathering import Gathering


@pytest.fixture
def gone():
    return []


@pytest.fixture
async def come(gone):
    together, tasks = Gathering(), []

    async def answer(name, urgent):
        await together.join(urgent=urgent)
        gone.append(name)

    async def come(names, urgent=False):
        tasks.extend(asyncio.create_task(answer(name, urgent)) for name in names)
        for _ in range(5):
            await asyncio.sleep(0)
        return tasks

    yield come
    for task in tasks:
        task.cancel()


async def test_a_lone_answer_goes_at_once_and_an_urgent_one_takes_the_others_with_it(come, gone, monkeypatch):
    monkeypatch.setattr(gathering, "SECONDS", 600)
    await come("abc")
    assert gone == ["a"]
    await come("d", urgent=True)
    assert gone == ["a", "b", "c", "d"]
    await come("e", urgent=True)
    await come("f")
    assert gone == ["a", "b", "c", "d", "e"]


async def test_answers_go_in_order_when_the_time_is_up_though_one_is_cancelled(come, gone, monkeypatch):
    monkeypatch.setattr(gathering, "SECONDS", 0.5)
    tasks = await come("abcd")
    tasks[1].cancel()
    await asyncio.wait(tasks, timeout=60)
    assert gone == ["a", "c", "d"]
