from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, option

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings


@dataclass(kw_only=True)
class Setup(Command):
    """Create the missing topics, and create or migrate the store. Safe to repeat."""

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
        return 0
