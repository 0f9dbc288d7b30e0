"""A stage and a listener that note what happens to them, and ways to wait on a bus."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any

from shapecrawl_runtime.bus.interface import Bus, Partition, Subscription
from shapecrawl_runtime.service.loop import ServiceLoop
from shapecrawl_runtime.service.stage import Assignment, Delivery, Stage
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.records import Record, encode
from shapecrawl_schemas.topics import URLS_TODO
from shapecrawl_schemas.urls import Task

TIMEOUT_SECONDS = 60


def settings_from(variables: dict[str, str], **overrides: Any) -> Settings:
    named = {name.removeprefix("SHAPECRAWL_").lower(): value for name, value in variables.items()}
    return Settings(**named | overrides)


def task(number: int, host: str = "a.test") -> Record:
    return encode(URLS_TODO, host, Task(url=f"http://{host}/{number}", visit=number))


class Partitions:
    def __init__(self) -> None:
        self.held: frozenset[Partition] = frozenset()

    async def assigned(self, partitions: frozenset[Partition]) -> None:
        self.held = partitions

    async def revoked(self) -> None:
        self.held = frozenset()


class Noting(Stage):
    """Handles the records that `task` makes, by awaiting `action` on each one's number."""

    name = "noting"
    topics = (URLS_TODO,)

    def __init__(
        self,
        action: Callable[[int], Awaitable[object]] | None = None,
        *,
        concurrency: int = 1,
        batch_size: int = 1,
    ) -> None:
        self._action, self.concurrency, self.batch_size = action, concurrency, batch_size
        self.started: list[int] = []
        self.finished: list[int] = []
        self.assignments: list[Assignment] = []
        self.revocations = 0
        self.closed = False

    async def handle(self, batch: Sequence[Delivery[Any]]) -> None:
        numbers = [delivery.event.visit for delivery in batch]
        self.started += numbers
        for number in numbers if self._action else ():
            await self._action(number)
        self.finished += numbers

    async def assigned(self, assignment: Assignment) -> None:
        self.assignments.append(assignment)

    def revoking(self) -> None:
        self.revocations += 1

    async def close(self) -> None:
        self.closed = True


async def until(condition: Callable[[], object]) -> None:
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while not condition():
            await asyncio.sleep(0.005)


async def committed(bus: Bus) -> int:
    return sum((await bus.committed(Noting.name, [URLS_TODO.name])).values())


async def until_committed(bus: Bus, count: int) -> None:
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while await committed(bus) != count:
            await asyncio.sleep(0.02)


async def take(subscription: Subscription, count: int) -> list[Record]:
    records: list[Record] = []
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while len(records) < count:
            records += await subscription.poll(count - len(records), 1)
    return records


@contextlib.asynccontextmanager
async def running(stage: Stage, bus: Bus, settings: Settings) -> AsyncIterator[ServiceLoop]:
    loop = ServiceLoop(stage, bus, settings)
    run = asyncio.create_task(loop.run())
    try:
        await until(lambda: loop.ready or run.done())
        yield loop
    finally:
        loop.stop()
        await asyncio.wait_for(run, TIMEOUT_SECONDS)
