import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shapecrawl.base import terminal
from shapecrawl.base.command import JsonOption, option
from shapecrawl.commands.request_base import RequestCommand
from shapecrawl_schemas.errors import ShapecrawlError

if TYPE_CHECKING:
    from shapecrawl_runtime.settings import Settings

_TITLE_WIDTH = 60


@dataclass(kw_only=True)
class Rank(RequestCommand, JsonOption):
    """Rank pages by their links, and show the top pages, hubs and authorities."""

    name: Annotated[str | None, typer.Argument(metavar="NAME", help="A crawl. Default: each one.")] = None
    top: Annotated[int, option("--top", "Pages in each list.", metavar="N", min=1, max=1000)] = 10
    wait: Annotated[
        int, option("--wait", "How long to wait for each crawl.", metavar="SECONDS", min=0, max=86_400)
    ] = 3600

    async def run(self, settings: "Settings") -> int:
        from shapecrawl.modes.readers import reading_store
        from shapecrawl_control.crawls import stored_crawl, stored_crawls
        from shapecrawl_control.reports.ranking import ranking_document
        from shapecrawl_schemas.crawls import Command

        async with reading_store(settings) as store:
            names = [(await stored_crawl(store, self.name)).name] if self.name else await stored_crawls(store)
            if not names:
                raise ShapecrawlError("There is no crawl to rank. Run `shapecrawl crawl URL` first.")
            worst = 0
            for name in names:
                status = await self.send(settings, Command(action="rank", subject=name, at=time.time()))
                if not status:
                    (terminal.show_json if self.json else _show)(
                        await ranking_document(store, name, self.top)
                    )
                worst = max(worst, status)
        return worst


def _show(ranking: Mapping[str, Any]) -> None:
    pages, links = terminal.counted(ranking["pages"], "page"), terminal.counted(ranking["links"], "link")
    terminal.show(f"The crawl {ranking['crawl']}: {pages} with {links} between them")
    for heading, name in (("PageRank", "top_pages"), ("hub", "hubs"), ("authority", "authorities")):
        rows = [(f"{page['score']:.6f}", page["url"], page["title"][:_TITLE_WIDTH]) for page in ranking[name]]
        if rows:
            terminal.show()
            terminal.show_table([(heading, "page", "title"), *rows])
    terminal.show()
