from dataclasses import dataclass
from typing import TYPE_CHECKING

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, JsonOption

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings


@dataclass(kw_only=True)
class Status(Command, JsonOption):
    """Show how far each crawl has come, and what the store holds."""

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.actions.status import read_overview, show_overview

        overview = await read_overview(settings)
        (terminal.show_json if self.json else show_overview)(overview)
        return 0
