"""Publishing a crawl's next revision.

Two senders may choose the same next revision. The topic has one partition, so all agree on whose came
first. That one stands, and the other sender makes its change again on top of it.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from shapecrawl_runtime.bus import Bus
from shapecrawl_schemas.crawls import CrawlConfig
from shapecrawl_schemas.records import BadRecord, Record, decode, encode
from shapecrawl_schemas.topics import CRAWLS_CONFIG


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
            if (config := decode(CRAWLS_CONFIG, record)).name == name:
                yield config
