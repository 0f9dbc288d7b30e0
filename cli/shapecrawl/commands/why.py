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
        from shapecrawl_control.explain_url import explain_url
        from shapecrawl_web.image_urls import typed_url

        url = typed_url(self.url)
        async with reading_store(settings) as store:
            report = await explain_url(store, url, time.time())
            # Without a scheme, either one is meant.
            rest = url.partition("://")[2]
            twins = [other for other in report.similar if other.partition("://")[2] == rest]
            if twins and "://" not in self.url:
                report = await explain_url(store, twins[0], time.time())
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
