import dataclasses
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from shapecrawl.base import terminal
from shapecrawl.base.command import Command, JsonOption

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings


@dataclass(kw_only=True)
class Why(Command, JsonOption):
    """Tell why a URL was or was not fetched, in each crawl."""

    url: Annotated[str, typer.Argument(metavar="URL")]

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.modes.readers import reading_store
        from shapecrawl_control.explain_url import explain_typed
        from shapecrawl_web.image_urls import typed_url

        typed_url(self.url)  # A bad address is refused before the store is opened.
        async with reading_store(settings) as store:
            report = await explain_typed(store, self.url, time.time())
        if self.json:
            terminal.show_json(dataclasses.asdict(report))
            return 0
        terminal.show(report.url)
        for fate in report.crawls:
            terminal.show(f"In the crawl {fate.crawl}:")
            for sentence in fate.explanation:
                terminal.show(f"  {sentence}")
        for sentence in report.explanation:
            terminal.show(sentence)
        return 0
