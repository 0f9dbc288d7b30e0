"""Each process's copy of `crawls.config`, and publishing a crawl's next revision to it.

No change is lost when two senders choose the same next revision. The topic has one partition, so all agree
on whose came first. That one stands, and the other sender makes its change again on top of it.
"""

import asyncio
import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from shapecrawl_runtime.bus.interface import Bus
from shapecrawl_runtime.service.retry import retry_while_unavailable
from shapecrawl_schemas.crawls import ALL_CRAWLS, CrawlConfig
from shapecrawl_schemas.records import BadRecord, Record, decode, encode
from shapecrawl_schemas.topics import CRAWLS_CONFIG

_REVISION_WAIT = 15


@lru_cache(maxsize=64)
def _unconfigured(name: str) -> CrawlConfig:
    return CrawlConfig(name=name)


class CrawlConfigs:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._known: dict[str, CrawlConfig] = {}
        self._changed = asyncio.Event()
        self.loaded = asyncio.Event()

    @property
    def known(self) -> Mapping[str, CrawlConfig]:
        others = {ALL_CRAWLS, *self.deleted}
        return {name: config for name, config in self._known.items() if name not in others}

    @property
    def deleted(self) -> Mapping[str, CrawlConfig]:
        return {name: config for name, config in self._known.items() if config.state == "deleted"}

    def runs(self, name: str) -> bool:
        configs = self._known.get(name), self._known.get(ALL_CRAWLS)
        return all(config is None or config.state == "running" for config in configs)

    def current(self, name: str) -> CrawlConfig:
        """A crawl that nobody configured has the default settings."""
        return self._known.get(name) or _unconfigured(name)

    async def at_revision(self, name: str, revision: int) -> CrawlConfig:
        """The crawl's settings, waiting for them if an event was quicker than its configuration."""
        await self.loaded.wait()
        config = self.current(name)
        if config.revision >= revision:
            return config
        try:
            async with asyncio.timeout(_REVISION_WAIT):
                while self.current(name).revision < revision:
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            # Raises Unavailable if the broker is what keeps us waiting.
            async with contextlib.aclosing(self._bus.follow(CRAWLS_CONFIG.name)) as changes:
                self._learn(await anext(changes))
            if self.current(name).revision < revision:
                raise BadRecord(f"the crawl {name} has no revision {revision}") from None
        return self.current(name)

    async def run(self) -> None:
        await retry_while_unavailable("config", self._follow)

    async def _follow(self) -> None:
        async with contextlib.aclosing(self._bus.follow(CRAWLS_CONFIG.name)) as changes:
            async for records in changes:
                self._learn(records)
                self.loaded.set()

    def _learn(self, records: Iterable[Record]) -> None:
        for record in records:
            # The indexer also reads this topic, and makes the dead letters.
            with contextlib.suppress(BadRecord):
                config = decode(CRAWLS_CONFIG, record)
                if config.revision >= self.current(config.name).revision:
                    self._known[config.name] = config
        self._changed.set()


async def publish_revision(bus: Bus, name: str, revise: Callable[[CrawlConfig], CrawlConfig]) -> CrawlConfig:
    """`revise` makes the next revision from the standing one."""
    standing, sent = CrawlConfig(name=name), None
    async with contextlib.aclosing(bus.follow(CRAWLS_CONFIG.name)) as batches:
        while True:
            for config in _configs(await anext(batches), name):
                if config.revision > standing.revision or not standing.revision:
                    standing = config
                if config == sent:
                    if standing is config:
                        return config
                    sent = None
            if sent is None:
                sent = revise(standing)
                await bus.publish([encode(CRAWLS_CONFIG, name, sent)], urgent=True)


def _configs(records: Sequence[Record], name: str) -> Iterator[CrawlConfig]:
    for record in records:
        with contextlib.suppress(BadRecord):
            config = decode(CRAWLS_CONFIG, record)
            if config.name == name:
                yield config
