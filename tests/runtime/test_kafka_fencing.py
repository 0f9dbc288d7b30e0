"""A process that froze past its session wakes with offsets that are out of date."""

import asyncio

from scripts.chaos.broker import Broker
from shapecrawl_runtime.bus.kafka.bus import KafkaBus
from shapecrawl_runtime.settings import Settings
from shapecrawl_schemas.topics import URLS_TODO

PARTITION = URLS_TODO.name, 0


class Member:
    """Commits when it loses its partitions, as the service loop does."""

    def __init__(self):
        self.subscription = None
        self.joined = asyncio.Event()
        self.last_commits = asyncio.Queue()

    async def assigned(self, partitions):
        self.joined.set()

    async def revoked(self):
        if self.joined.is_set():
            self.joined.clear()
            self.last_commits.put_nowait(await self.subscription.commit({PARTITION: 7}))


async def test_an_expelled_member_commits_nothing_to_an_empty_group_until_it_joins_again(cluster_env):
    variables = {name.removeprefix("SHAPECRAWL_").lower(): value for name, value in cluster_env.items()}
    settings, member = Settings(**variables, session_timeout=3), Member()
    broker, bus = Broker(settings.kafka, settings.prefix), await KafkaBus.connect(settings)
    member.subscription = await bus.subscribe("fetcher", [URLS_TODO.name], member)
    try:
        await member.joined.wait()
        assert await member.subscription.commit({PARTITION: 5})

        # This blocks our heartbeats until the broker has expelled us and takes an outsider's commit.
        broker.rewind("fetcher", URLS_TODO.name)
        assert await member.last_commits.get() is False
        assert broker.committed("fetcher", URLS_TODO.name)[0] == 0

        await member.joined.wait()
        assert await member.subscription.commit({PARTITION: 1})
        assert broker.committed("fetcher", URLS_TODO.name)[0] == 1
    finally:
        member.joined.clear()
        await member.subscription.close()
        await bus.close()
