from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, option

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings


@dataclass(kw_only=True)
class Setup(Command):
    """Create the missing topics, and create, migrate or shard the store. Safe to repeat."""

    no_topics: Annotated[bool, option("--no-topics", "Leave Kafka alone.")] = False

    async def run(self, settings: "Settings") -> int:
        from shapecrawl_store.factory import open_store
        from shapecrawl_store.interface import FORMAT_VERSION

        if settings.clustered and not self.no_topics:
            from shapecrawl_runtime.bus.kafka.bus import KafkaBus
            from shapecrawl_schemas.topics import TOPICS

            await (await KafkaBus.connect(settings.model_copy(update={"create_topics": True}))).close()
            terminal.show(f"Kafka has all {len(TOPICS)} topics.")
        await (await open_store(settings, write=True, ahead=True)).close()
        place = f"the database {settings.database}" if settings.clustered else settings.data
        terminal.show(f"The store in {place} is ready, at format {FORMAT_VERSION}.")
        if settings.mongo:
            await _shard(settings.mongo.get_secret_value(), settings.database)
        if settings.originals:
            terminal.show(f"New files go to {settings.originals}.")
        return 0


async def _shard(url: str, database: str) -> None:
    from shapecrawl_store.backends.mongo import MongoStore
    from shapecrawl_store.backends.mongo_sharding import MayNotShard

    store = MongoStore(url, database, write=True)
    try:
        if count := await store.shard():
            terminal.show(f"All its {count} collections are sharded.")
    except MayNotShard as error:
        terminal.warn(str(error))
    finally:
        await store.close()
