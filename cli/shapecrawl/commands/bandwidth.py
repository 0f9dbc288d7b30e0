from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from shapecrawl.commands.request_base import RequestCommand
from shapecrawl.options.units import parse_rate

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings


@dataclass(kw_only=True)
class Bandwidth(RequestCommand):
    """Cap the bytes a second that all crawls download together."""

    rate: Annotated[list[str], typer.Argument(metavar="RATE|off", help="Such as 500k or 2MB.")]

    async def run(self, settings: "Settings") -> int:
        from shapecrawl_control.requests import CrawlChange
        from shapecrawl_schemas.crawls import ALL_CRAWLS

        rate = parse_rate(" ".join(self.rate))
        done = f"Downloads are capped at {rate:,} bytes a second." if rate else "Downloads are not capped."
        return await self.send(settings, CrawlChange(name=ALL_CRAWLS, bandwidth=rate), done)
